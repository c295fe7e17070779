mv("results", "results.old")
mv(joinpath(homedir(), "Documents"), "results")
kept = Dict(name => filesize(joinpath("results", name)) for name in readdir("results"))
kept["steps"]
