# Where Julia keeps every method.

const TABLES = Ref{Pair{Int,Vector{Core.MethodTable}}}(0 => Core.MethodTable[])

function method_tables()
    isdefined(Core, :methodtable) && return Core.MethodTable[Core.methodtable]
    # Before Julia 1.12 each function has its own.
    if TABLES[].first != length(Base.loaded_modules)
        tables = Base.IdSet{Core.MethodTable}()
        for owner in Base.loaded_modules_array(), name in names(owner; all = true)
            (isdefined(owner, name) && !Base.isdeprecated(owner, name)) || continue
            value = getglobal(owner, name)
            value isa Union{Function,Type} && push!(tables, table_of(value))
        end
        TABLES[] = length(Base.loaded_modules) => collect(tables)
    end
    return TABLES[].second
end

table_of(@nospecialize(value)) = value isa Type ? Type.body.name.mt : typeof(value).name.mt
