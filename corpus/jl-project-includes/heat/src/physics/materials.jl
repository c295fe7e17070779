struct Material
    conductivity::Float64
    density::Float64
    capacity::Float64
end

const MATERIALS = Dict(
    :copper => Material(401.0, 8960.0, 385.0),
    :steel => Material(50.0, 7850.0, 490.0),
)

diffusivity(m::Material) = m.conductivity / (m.density * m.capacity)
