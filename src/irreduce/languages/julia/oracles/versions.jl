# Prints versioninfo(), a line "---", and "NAME VERSION" for each package of the active project.

using InteractiveUtils
versioninfo()
println("---")
project = Base.active_project()
manifest = project !== nothing && isfile(project) ? Base.project_file_manifest_path(project) : nothing
if manifest !== nothing
    direct = get(Base.parsed_toml(project), "deps", Dict())
    for (name, entries) in sort!(collect(Base.get_deps(Base.parsed_toml(manifest))); by = first)
        # A compiler bug usually lies in one of these, though the user never names them.
        if haskey(direct, name) || occursin(r"Enzyme|GPUCompiler|LLVM|CUDA", name)
            entry = first(entries)
            println(name, " ", get(entry, "version", "stdlib"), haskey(entry, "path") ? " (dev)" : "")
        end
    end
end
