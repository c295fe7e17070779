# Prints "NAME<tab>UUID<tab>MAIN FILE" for each named package, and each that those depend on, whose
# sources are the user's to edit: the project itself, or a dev'd one. Dependencies come first.

const INSTALLED = [Sys.STDLIB; joinpath.(DEPOT_PATH, "packages")]
const SEEN = Set{Base.PkgId}()

function visit(id)
    (id === nothing || id in SEEN) && return
    push!(SEEN, id)
    main = Base.locate_package(id)
    (main === nothing || any(folder -> startswith(main, folder), INSTALLED)) && return
    project = Base.env_project_file(dirname(dirname(main)))
    if project isa String
        for name in sort!(collect(keys(get(Base.parsed_toml(project), "deps", Dict()))))
            visit(Base.identify_package(id, name))
        end
    end
    println(id.name, '\t', something(id.uuid, ""), '\t', main)
end

foreach(name -> visit(Base.identify_package(name)), ARGS)
