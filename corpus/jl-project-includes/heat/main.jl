# Cools a rod, and prints its temperatures.
include("src/Heat.jl")
using .Heat

rod = Rod(16; material = :copper)
println("Initial energy: ", energy(rod))
history = cool!(rod, 20)
println(report(rod, history))
