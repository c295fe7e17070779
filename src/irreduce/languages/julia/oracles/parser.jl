# Replies to source text with its syntax tree: a line "KIND FLAGS BYTES CHILDREN" for each node, in
# source order, with -1 children for a token. For a syntax error the reply is "!BYTE MESSAGE".

include("channel.jl")

const Syntax = Base.JuliaSyntax
const istoken = isdefined(Syntax, :is_leaf) ? Syntax.is_leaf : !Syntax.haschildren

function dump_tree(io, node)
    children = istoken(node) ? nothing : Syntax.children(node)
    flags = Syntax.is_infix_op_call(node) ? "i" : Syntax.is_trivia(node) ? "t" : "-"
    count = children === nothing ? -1 : length(children)
    write(io, string(Syntax.kind(node)), " ", flags, " ")
    write(io, string(Syntax.span(node)), " ", string(count), "\n")
    for i in 1:count
        dump_tree(io, children[i])
    end
end

function answer(text)
    try
        return sprint(dump_tree, Syntax.parseall(Syntax.GreenNode, text; ignore_warnings = true))
    catch error
        error isa Syntax.ParseError || return "!1 $(typeof(error))"
        diagnostic = error.diagnostics[findfirst(d -> d.level === :error, error.diagnostics)]
        return "!$(diagnostic.first_byte) $(diagnostic.message)"
    end
end

serve(answer)
