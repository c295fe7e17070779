function report(rod::Rod, history)
    @sprintf("%d cells, peak %.1f K to %.1f K", length(rod.temperatures), history[1], history[end])
end
