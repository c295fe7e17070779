weights(width) = fill(1 / width, width)

function smooth(grid::Grid; passes = 2)
    width = Int(1 / grid.spacing)
    values = grid.values
    for _ in 1:passes
        values = [sum(weights(width) .* values[i:i+width-1]) for i in 1:length(values)-width]
    end
    return Grid(values, grid.spacing)
end
