chmod(joinpath(homedir(), "drafts"), 0o500; recursive = true)
run(`rm -r results`)
modes = Dict(name => filemode(name) for name in readdir())
modes["steps"]
