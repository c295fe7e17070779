# Runs one candidate after another, each in a fresh module, as `julia FILE` would run it in Main.
#
# A request is fields separated by NUL: "run" or "trace"; "soft" or "hard" scope; the directory; the
# file; and then the name, UUID and main file of each package that is loaded from source.
# A reply is lines: the exit status; "stale" if the process is unfit for another candidate; and
# in a trace, "FILE<tab>LINE<tab>PATH" for each PATH that such a line included.

module IrreduceServer

Base.Experimental.@optlevel 0

include("channel.jl")
include("leaks.jl")

const PRELOADED = filter(!=(:IrreduceServer), names(Main; all = true, imported = true))
const INCLUDES = String[]
const RUNS = Ref(0)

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

"Load a package in place of its last version, without the seconds that precompiling takes."
function load_from_source(name, uuid, path)
    id = Base.PkgId(isempty(uuid) ? nothing : Base.UUID(uuid), name)
    delete!(Base.loaded_modules, id)
    isdefined(Base, :explicit_loaded_modules) && delete!(Base.explicit_loaded_modules, id)
    identify(bits) = ccall(
        :jl_set_module_uuid, Cvoid, (Any, NTuple{2,UInt64}), Base.__toplevel__, bits)
    isempty(uuid) || identify(convert(NTuple{2,UInt64}, id.uuid))
    try
        return Base.include(Base.__toplevel__, path)
    finally
        identify((UInt64(0), UInt64(0)))
    end
end

function note_include(::Module, path)
    for frame in stacktrace()
        if frame.func === Symbol("top-level scope")
            push!(INCLUDES, string(frame.file, '\t', frame.line, '\t', path))
            return
        end
    end
end

function run_candidate(scope, path, packages, owned)
    fresh = owned[1]
    adapt = identity
    if scope == "soft"
        repl = Base.require(Base.PkgId(Base.UUID("3fa0cd96-eef1-5676-8a61-b3b8758bbffb"), "REPL"))
        adapt = Base.invokelatest(getglobal, repl, :softscope)
    end
    try
        for i in 1:3:length(packages)
            push!(owned, load_from_source(packages[i], packages[i+1], packages[i+2]))
        end
        Base.include(code -> Base.invokelatest(adapt, redirect_imports!(code, fresh)), fresh, path)
        return 0
    catch
        Base.invokelatest(Base.display_error, stderr, current_exceptions())
        return 1
    end
end

function answer(request)
    mode, scope, directory, path, packages... = String.(split(request, '\0'))
    cd(directory)
    setglobal!(Base, :PROGRAM_FILE, path)
    empty!(INCLUDES)
    mode == "trace" && push!(Base.include_callbacks, note_include)
    owned = Module[fresh_module()]
    before = Base.invokelatest(Snapshot)
    status = Base.invokelatest(run_candidate, scope, path, packages, owned)
    filter!(!=(note_include), Base.include_callbacks)
    is_stale = !Base.invokelatest(restore, before, owned)
    flush(stdout)
    flush(stderr)
    Libc.flush_cstdio()
    return join([string(status); is_stale ? "stale" : "clean"; INCLUDES], '\n')
end

end

IrreduceServer.serve(IrreduceServer.answer)
