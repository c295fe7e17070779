mv("results", "results.old")
mv(joinpath(homedir(), "drafts"), "results")
kept = Dict(name => filesize(joinpath("results", name)) for name in readdir("results"))
kept["steps"]
