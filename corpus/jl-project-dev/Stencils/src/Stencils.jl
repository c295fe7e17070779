module Stencils

using Printf

export Grid, describe, smooth

struct Grid
    values::Vector{Float64}
    spacing::Float64
end

describe(grid::Grid) = @sprintf("%d points, %.2f apart", length(grid.values), grid.spacing)

include("filters.jl")

end
