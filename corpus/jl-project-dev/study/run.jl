using Stencils

grid = Grid(sin.(0:0.3:9), 0.3)
println(describe(grid))
println(describe(smooth(grid; passes = 3)))
