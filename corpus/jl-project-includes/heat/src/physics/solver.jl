include("stencil.jl")

stable_step(rod::Rod) = 0.4 * rod.dx^2 / diffusivity(rod.material)

function cool!(rod::Rod, steps)
    history = Float64[]
    for _ in 1:steps
        change = laplacian(rod.temperatures, rod.dx)
        rod.temperatures .+= stable_step(rod) * diffusivity(rod.material) .* change
        push!(history, maximum(rod.temperatures))
    end
    return history
end
