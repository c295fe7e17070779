# The protocol of oracles/host.py: requests on descriptor 3 and replies on 4, each after its length.

function serve(answer)
    requests, replies = fdio(3), fdio(4)
    while !eof(requests)
        request = String(read(requests, ltoh(read(requests, UInt64))))
        reply = Base.invokelatest(answer, request)::String
        write(replies, htol(UInt64(sizeof(reply))), reply)
        flush(replies)
    end
end
