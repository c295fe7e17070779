gradient(u, dx) = diff(u) ./ dx

function laplacian(u, dx)
    result = zero(u)
    for i in 2:length(u)
        result[i] = (u[i-1] - 2u[i] + u[i+1]) / dx^2
    end
    return result
end
