sizes = Dict{String,Int}()
for path in ("store/table.bin", "../shared/prices.csv")
    open(io -> truncate(io, 1), path, "r+")
    sizes[path] = filesize(path)
end
sizes["steps"]
