"A rod of equal cells, hot in the middle."
mutable struct Rod
    material::Material
    temperatures::Vector{Float64}
    dx::Float64
end

function Rod(cells::Int; material = :steel, length = 1.0)
    x = range(0, length; length = cells)
    return Rod(MATERIALS[material], 300 .+ 50 .* sinpi.(x ./ length), step(x))
end

energy(rod::Rod) = rod.material.capacity * rod.dx * sum(rod.temperatures)
