# What a candidate can change outside its own module, and how to put it back.

struct Snapshot
    world::UInt
    globals::Vector{Symbol}
    environment::Dict{String,String}
    lists::Vector{Vector{String}}
    project::Union{Nothing,String}
    logger::Any
    streams::Tuple{IO,IO}
    was_waiting::Bool
    packages::Int
end

const LISTS = (ARGS, LOAD_PATH, DEPOT_PATH)

main_globals() = filter(name -> !startswith(string(name), '#'), names(Main; all = true))

"Whether a task, a timer or a stream is still going to do something."
function is_waiting()
    Base.process_events()  # A warning that the runtime printed counts as pending until then.
    return ccall(:uv_loop_alive, Cint, (Ptr{Cvoid},), Base.eventloop()) != 0 ||
           !isempty(Base.workqueue_for(Threads.threadid()))
end

Snapshot() = Snapshot(
    Base.get_world_counter(), main_globals(), Dict(ENV), [copy(list) for list in LISTS],
    Base.ACTIVE_PROJECT[], Base.CoreLogging.global_logger(), (stdout, stderr), is_waiting(),
    length(Base.loaded_modules))

"Undo what can be undone. Return whether that was everything."
function restore(before::Snapshot, owned::Vector{Module})
    for name in collect(keys(ENV))
        haskey(before.environment, name) || delete!(ENV, name)
    end
    for (name, value) in before.environment
        ENV[name] = value
    end
    foreach(copy!, LISTS, before.lists)
    Base.ACTIVE_PROJECT[] = before.project
    Base.CoreLogging.global_logger(before.logger)
    hasfield(typeof(before.logger), :message_limits) && empty!(before.logger.message_limits)
    # A package may start tasks of its own when it loads.
    may_wait = before.was_waiting || length(Base.loaded_modules) > before.packages
    return remove_pirates(before.world, owned) && main_globals() == before.globals &&
           (stdout, stderr) === before.streams && (may_wait || !is_waiting())
end

"Delete the methods that a later candidate could call. False if one replaced an older method."
function remove_pirates(world::UInt, owned::Vector{Module})
    pirates = Method[]
    for table in method_tables()
        Base.visit(table) do method::Method
            is_new = method.primary_world > world && is_inside(method.module, owned)
            is_new && !mentions(method.sig, owned) && push!(pirates, method)
        end
    end
    for method in pirates
        older = ccall(:jl_gf_invoke_lookup, Any, (Any, Any, UInt), method.sig, nothing, world)
        older isa Method && older.sig == method.sig && return false
        Base.delete_method(method)
    end
    return true
end

function is_inside(inner::Module, owned::Vector{Module})
    inner in owned && return true
    return parentmodule(inner) !== inner && is_inside(parentmodule(inner), owned)
end

"Whether only values of the candidate's own types can match."
function mentions(@nospecialize(type), owned::Vector{Module})
    type isa UnionAll && return mentions(type.body, owned)
    type isa TypeVar && return mentions(type.ub, owned)
    type isa Union && return mentions(type.a, owned) && mentions(type.b, owned)
    type isa DataType || return false
    is_inside(type.name.module, owned) && return true
    for parameter in type.parameters
        mentions(parameter, owned) && return true
    end
    return false
end
