# Runs one candidate after another, each in a fresh module, as `julia FILE` would run it in Main.
#
# A request is fields separated by NUL: "run" or "trace"; "soft" or "hard" scope; the directory; the
# file; and then rows. Those of sources.jl name packages, "path FOLDER" extends the LOAD_PATH, and
# "tool NAME UUID FUNCTION..." has calls to these functions recorded.
# "shortcuts PACKAGE..." asks for those of shortcuts.jl.
# A reply is lines: the exit status; "stale" if the process is unfit for another candidate; and
# in a trace, the findings of trace.jl.

module IrreduceServer

Base.Experimental.@optlevel 0

include("channel.jl")
include("methods.jl")
include("leaks.jl")
include("sources.jl")

module Tracer
# It runs once or twice, so compiling it would take longer than interpreting it.
Base.Experimental.@compiler_options compile = min optimize = 0 infer = false
using ..IrreduceServer: is_inside, method_tables
foreach(include, ("trace.jl", "spell.jl", "record.jl", "shortcuts.jl"))
end

const PRELOADED = filter(!=(:IrreduceServer), names(Main; all = true, imported = true))
const RUNS = Ref(0)
const THROWN = Ref{Any}(nothing)

"A module that sees what Main does, such as the definitions of a file given with -L."
function fresh_module()
    fresh = Core.eval(Main, :(module $(Symbol(:IrreduceMain, RUNS[] += 1)) end))
    Core.eval(fresh, :(const Main = $fresh))
    for used in ccall(:jl_module_usings, Any, (Any,), Main)
        used in (Base, Core) || ccall(:jl_module_using, Cvoid, (Any, Any), fresh, used)
    end
    for name in PRELOADED
        if isdefined(Main, name) && Base.isidentifier(lstrip(string(name), '@')) &&
           name ∉ (:Main, :Base, :Core, :eval, :include)
            Core.eval(fresh, Expr(:import, Expr(:(:), Expr(:., :Main), Expr(:., name))))
        end
    end
    return fresh
end

"Make `using Main.X` look in the fresh module."
function redirect_imports!(@nospecialize(code), fresh, importing = false)
    code isa Expr || return code
    if importing && code.head === :. && code.args[1] === :Main
        insert!(code.args, 2, nameof(fresh))
    end
    for part in code.args
        redirect_imports!(part, fresh, importing || code.head in (:using, :import))
    end
    return code
end

function run_candidate(scope, path, rows, owned, replaced, is_traced)
    fresh = owned[1]
    soften = identity
    if scope == "soft"
        repl = Base.require(Base.PkgId(Base.UUID("3fa0cd96-eef1-5676-8a61-b3b8758bbffb"), "REPL"))
        soften = Base.invokelatest(getglobal, repl, :softscope)
    end
    adapt(code) = Base.invokelatest(soften, redirect_imports!(code, fresh))
    try
        load_packages(is_traced ? Tracer.traced_include : Base.include, rows, owned, replaced)
        is_traced ? Tracer.traced_include(fresh, path, adapt) : Base.include(adapt, fresh, path)
        return 0
    catch
        THROWN[] = catch_backtrace()
        Base.invokelatest(Base.display_error, stderr, current_exceptions())
        return 1
    end
end

function traced(run, rows, owned)
    tools = tagged(rows, "tool")
    for (name, uuid, entries...) in tools
        try
            Base.invokelatest(Tracer.wiretap, Base.require(package_id(name, uuid)), entries)
        catch  # If the candidate needs this package, it will say what is wrong.
        end
    end
    Tracer.OWNED[] = owned
    Tracer.RECORDING[] = isempty(tools) ? nothing : (owned[1], stderr, Set{Any}())
    push!(Base.include_callbacks, Tracer.note_include)
    status = Base.invokelatest(run)
    filter!(!=(Tracer.note_include), Base.include_callbacks)
    Tracer.RECORDING[] = nothing
    Tracer.next_statement(Main, "", 0, false)
    Base.invokelatest(Tracer.note_compiled, owned)
    for packages in tagged(rows, "shortcuts")
        Base.invokelatest(Tracer.note_shortcuts, owned[1])
        rerun() = (pushfirst!(owned, fresh_module()); run(); first(owned))
        status == 0 || Base.invokelatest(Tracer.note_thrown, rerun, THROWN[], packages)
    end
    return status
end

function answer(request)
    mode, scope, directory, path, rows... = String.(split(request, '\0'))
    cd(directory)
    setglobal!(Base, :PROGRAM_FILE, path)
    empty!(Tracer.FINDINGS)
    owned, replaced = Module[fresh_module()], Dict()
    before = Base.invokelatest(Snapshot)
    append!(LOAD_PATH, first.(tagged(rows, "path")))
    run() = run_candidate(scope, path, rows, owned, replaced, mode == "trace")
    status = mode == "trace" ? Base.invokelatest(traced, run, rows, owned) : Base.invokelatest(run)
    unload_packages(replaced)
    is_stale = !Base.invokelatest(restore, before, owned) || Tracer.HAS_REPLAYED[]
    flush(stdout)
    flush(stderr)
    Libc.flush_cstdio()
    return join([string(status); is_stale ? "stale" : "clean"; Tracer.FINDINGS], '\n')
end

end

IrreduceServer.serve(IrreduceServer.answer)
