; A valid module in which each pass has something to do.
source_filename = "every_pass.c"
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

%Pair = type { i32, i64 }
%Idle = type { i8 }
$helper = comdat any

@table = internal constant [3 x i32] [i32 1, i32 2, i32 3], align 4
@pair = global %Pair { i32 1, i64 2 }
@idle = global %Idle zeroinitializer
@spare = global i8 7
@tile = addrspace(3) global [4 x i32] undef
@row = addrspace(3) global <4 x i16> undef
@labels = constant [1 x ptr] [ptr blockaddress(@_Z4walkPii, %done)]

declare i32 @printf(ptr, ...)
declare i32 @may_throw(i32)
declare i32 @twin(i32)
declare void @llvm.donothing()
declare i32 @personality(...)

define linkonce_odr i32 @helper(i32 noundef %x, i32 %unused, i8 %other) #0 comdat !dbg !5 {
  %double = shl nsw i32 %x, 1, !dbg !8
  %third = sdiv exact i32 %double, 3, !dbg !9
  ret i32 %third, !dbg !9
}

define i32 @guarded(i32 %x) #1 personality ptr @personality {
  %got = invoke i32 @may_throw(i32 %x) to label %ok unwind label %pad
ok:
  %again = call i32 @twin(i32 %got)
  ret i32 %again
pad:
  %caught = landingpad { ptr, i32 } catch ptr null catch ptr @spare
  resume { ptr, i32 } %caught
}

define i32 @_Z4walkPii(ptr %0, i32 %1) {
  %3 = alloca i32, align 4
  %4 = alloca i32, align 4
  store i32 0, ptr %3, align 4
  store i32 %1, ptr %4, align 4
  %early = mul i32 %1, 5
  %earlier = xor i32 %1, 9
  br label %loop
loop:
  %i = phi i32 [ 0, %2 ], [ %next, %latch ]
  %slot = getelementptr inbounds i32, ptr %0, i32 %i
  %value = load atomic i32, ptr %slot acquire, align 4
  switch i32 %value, label %latch [ i32 1, label %odd
                                    i32 2, label %even ]
odd:
  %sum = add nuw i32 %value, %early
  store i32 %sum, ptr %3, align 4
  br label %joined
joined:
  br label %latch
even:
  %rest = urem i32 %value, %earlier
  store i32 %rest, ptr @pair, align 4
  call void asm sideeffect "nop", "~{memory}"()
  br label %latch
latch:
  %next = add i32 %i, 1
  %limit = load i32, ptr %4, align 4
  %more = icmp slt i32 %next, %limit
  br i1 %more, label %loop, label %done
done:
  %total = load i32, ptr %3, align 4
  %dead = fadd fast double 2.500000e+00, 1.000000e+00
  store double %dead, ptr null
  store <4 x i16> <i16 1, i16 2, i16 3, i16 4>, ptr addrspacecast (ptr addrspace(3) @row to ptr)
  store i32 %total, ptr addrspace(3) @tile
  call void @llvm.donothing()
  %unread = or i32 %total, 4
  ret i32 %total
}

define i32 @main(i32 %count) {
  %a = alloca i32
  %b = alloca i32
  store i32 3, ptr %a
  store i32 4, ptr %b
  %idle = sub i32 %count, 1
  %some = icmp sgt i32 %count, 1
  br i1 %some, label %work, label %end
work:
  %first = load i32, ptr %a
  %helped = call i32 @helper(i32 %first, i32 0, i8 1)
  %walked = call i32 @_Z4walkPii(ptr @table, i32 %helped)
  br label %print
print:
  %second = load i32, ptr %b
  %safe = call i32 @guarded(i32 %second)
  %printed = call i32 (ptr, ...) @printf(ptr @table, i32 %walked, i32 %safe)
  br label %end
end:
  ret i32 0
}

attributes #0 = { nounwind "target-features"="+sse,+sse2" }
attributes #1 = { noinline }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!llvm.ident = !{!3, !4}
!nvvm.annotations = !{}
!nvvmir.version = !{}

!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, producer: "cc", emissionKind: FullDebug)
!1 = !DIFile(filename: "every_pass.c", directory: "src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !{!"one"}
!4 = !{!"two"}
!5 = distinct !DISubprogram(name: "helper", file: !1, line: 1, type: !6, spFlags: DISPFlagDefinition, unit: !0)
!6 = !DISubroutineType(types: !{})
!7 = distinct !DILexicalBlock(scope: !5, file: !1, line: 2)
!8 = !DILocation(line: 2, column: 3, scope: !7)
!9 = !DILocation(line: 3, column: 3, scope: !5)
