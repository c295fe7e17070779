out = homedir()
out = joinpath(out, "runs")
out = joinpath(out, "latest")
rm(out; recursive = true)
mkpath(out)
write(joinpath(out, "params.txt"), "dt=0.1")
params = Dict(Pair(split(line, "=")...) for line in eachline(joinpath(out, "params.txt")))
params["steps"]
