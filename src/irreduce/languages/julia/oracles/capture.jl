# Given with -L, it writes each llvmcall, and what GPUCompiler rejects, to $IRREDUCE_CAPTURE.
#
# The file is fields separated by NUL: LLVM's version, and then pairs of a kind and a module.
# Enzyme prints its modules itself.

module IrreduceCapture

include("methods.jl")

const FILE = pop!(ENV, "IRREDUCE_CAPTURE")
const START = Base.get_world_counter()

note(kind, text) = open(file -> print(file, '\0', kind, '\0', text), FILE, "a")

function watch(id::Base.PkgId)
    package = Base.root_module(id)
    if id.name == "GPUCompiler"
        # More specific than its own method, which takes any arguments.
        Core.eval(package, :(function check_ir(job, ir::LLVM.Module)
            try
                invoke(check_ir, Tuple{Any,Vararg{Any}}, job, ir)
            catch
                $note("gpucompiler", string(ir))
                rethrow()
            end
        end))
    elseif id.name == "Enzyme"
        Core.eval(package, :(isdefined(Compiler, :DumpPreEnzyme) && (Compiler.DumpPreEnzyme[] = true)))
    end
end

"As Julia's code generator spells the type."
function llvm_type(@nospecialize(type))
    type === Nothing && return "void"
    library = Base.Libc.Libdl.dlopen(Base.libllvm_path())
    entry(name) = Base.Libc.Libdl.dlsym(library, name)
    context = ccall(entry(:LLVMContextCreate), Ptr{Cvoid}, ())
    spelled = ccall(
        :jl_type_to_llvm, Ptr{Cvoid}, (Any, Ptr{Cvoid}, Ptr{Bool}), type, context, Ref(false))
    return unsafe_string(ccall(entry(:LLVMPrintTypeToString), Cstring, (Ptr{Cvoid},), spelled))
end

"Julia puts a bare body into a function whose parameters are `%0`, `%1` and so on."
function as_module(body::String, result, arguments)
    parameters = join((llvm_type(type) for type in arguments.parameters), ", ")
    return "define $(llvm_type(result)) @llvmcall($parameters) {\n$body\n}\n"
end
as_module(code::Tuple{String,String}, result, arguments) = first(code)

constant(value::QuoteNode) = value.value
constant(value::GlobalRef) = getglobal(value.mod, value.name)
constant(value) = value

is_llvmcall(callee) = callee === Core.Intrinsics.llvmcall ||
                      (callee isa GlobalRef && callee.name === :llvmcall)

"The text may be computed, so it is read from the inferred code, where it is a constant."
function note_llvmcalls(instance::Core.MethodInstance)
    for (code, _) in Base.code_typed_by_type(instance.specTypes), statement in code.code
        if Meta.isexpr(statement, :call) && is_llvmcall(statement.args[1])
            note("llvmcall", as_module(constant.(statement.args[2:4])...))
        end
    end
end

may_call_llvm(method::Method) = isdefined(method, :generator) ||
    (isdefined(method, :source) && occursin("llvmcall", string(Base.uncompressed_ir(method).code)))

function note_llvmcalls()
    methods = Method[]
    for table in method_tables()
        Base.visit(method -> method.primary_world > START && push!(methods, method), table)
    end
    for method in sort!(methods; by = method -> method.primary_world, rev = true)
        instances = collect(Base.specializations(method))
        for instance in (isempty(instances) || !may_call_llvm(method) ? () : instances)
            try
                note_llvmcalls(instance)
            catch  # It cannot be inferred, or its text is no constant; so it was never compiled.
            end
        end
    end
end

write(FILE, string(Base.libllvm_version.major))
push!(Base.package_callbacks, watch)
atexit(() -> Base.invokelatest(note_llvmcalls))

end
