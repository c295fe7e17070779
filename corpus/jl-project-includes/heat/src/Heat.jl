module Heat

using Printf

export Rod, cool!, energy, report

const PARTS = ["materials", "rod", "solver"]
for part in PARTS
    include(joinpath("physics", part * ".jl"))
end
include(joinpath(@__DIR__, "report.jl"))

end
