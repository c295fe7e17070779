# Prints what the sides of a comparison hold, for failures/measurements.py. A watched candidate
# carries this text within itself, so that it works under any command. Its value is `watch`.

Base.Experimental.@optlevel 0

const FIRST = Dict{Int,Vector{ComplexF64}}()

function say(label, key, text = "")
    print(stdout, "\nirreduce measured $label $key $text\n")
    flush(stdout)
end

function flatten!(numbers, kinds, @nospecialize(value))
    if value isa Number
        push!(kinds, typeof(value))
        push!(numbers, ComplexF64(value))
    elseif value isa AbstractArray{<:Number}
        push!(kinds, (eltype(value), ndims(value)))
        append!(numbers, Array(value))
    else
        value isa Union{AbstractArray,Tuple,NamedTuple} || error("no numbers")
        foreach(item -> flatten!(numbers, kinds, item), value)
    end
    return numbers
end

function describe(label, key, @nospecialize(value))
    kinds = Set{Any}()
    numbers = flatten!(ComplexF64[], kinds, value)
    finite = filter(isfinite, numbers)
    variety = any(!iszero, finite) + any(!=(get(finite, 1, 0)), finite)
    shape = value isa AbstractArray ? size(value) : length(numbers)
    # Julia's hash of a long array looks at only some of it.
    digest = foldl((digest, number) -> hash(number, digest), numbers; init = UInt(0))
    is_finite = Int(length(finite) == length(numbers))
    say(label, key, "$(sort!(string.(kinds)))|$shape|$is_finite|$variety|$digest")
    key == "first" && return FIRST[label] = numbers
    other, difference, scale = pop!(FIRST, label), 0.0, 0.0
    counts = length(other), length(numbers)
    for i in 1:(counts[1] == counts[2] || minimum(counts) == 1 ? maximum(counts) : 0)
        a, b = other[min(i, end)], numbers[min(i, end)]
        if isfinite(a) && isfinite(b)
            difference, scale = max(difference, abs(a - b)), max(scale, abs(a), abs(b))
        end
    end
    say(label, "error", "$difference $(scale == 0 ? 1.0 : scale)")
end

"Called before the expression is evaluated. What it returns is called with the value."
function watch(label, key)
    key == "first" && say(label, "begun")
    function see(@nospecialize(value))
        try
            startswith(key, "tolerance") ? say(label, key, repr(value)) : describe(label, key, value)
        catch  # The comparison itself decides what it can take.
            say(label, "unreadable")
        end
        return value
    end
    return see
end

watch
