   Compiling checksum v0.1.0 (/project/checksum)
warning: unused variable: `seed`
 --> src/lib.rs:9:24
  |
9 | pub fn mix(x: u32, seed: u32) -> u32 {
  |                    ^^^^ help: if this is intentional, prefix it with an underscore: `_seed`
  |
  = note: `#[warn(unused_variables)]` on by default

; ModuleID = 'checksum.4f1c2a-cgu.0'
source_filename = "checksum.4f1c2a-cgu.0"
target triple = "x86_64-unknown-linux-gnu"

define i32 @mix(i32 %x, i32 %seed) unnamed_addr #0 {
start:
  %shifted = lshr i32 %x, 15
  %_0 = xor i32 %shifted, %x
  ret i32 %_0
}

define i32 @checksum(ptr %bytes, i64 %len) unnamed_addr #0 {
start:
  %empty = icmp eq i64 %len, 0
  br i1 %empty, label %bb3, label %bb2

bb2:                                              ; preds = %bb2, %start
  %i = phi i64 [ 0, %start ], [ %next, %bb2 ]
  %crc = phi i32 [ -1, %start ], [ %step, %bb2 ]
  %at = getelementptr inbounds i8, ptr %bytes, i64 %i
  %byte = load i8, ptr %at, align 1, !noundef !1
  %step = call i32 @llvm.x86.sse42.crc32.32.8(i32 %crc, i8 %byte)
  %next = add nuw i64 %i, 1
  %done = icmp eq i64 %next, %len
  br i1 %done, label %bb3, label %bb2

bb3:                                              ; preds = %bb2, %start
  %last = phi i32 [ -1, %start ], [ %step, %bb2 ]
  %_0 = call i32 @mix(i32 %last, i32 0)
  ret i32 %_0
}

declare i32 @llvm.x86.sse42.crc32.32.8(i32, i8)

attributes #0 = { nonlazybind uwtable "target-cpu"="x86-64" }

!llvm.module.flags = !{!0}

!0 = !{i32 8, !"PIC Level", i32 2}
!1 = !{}
rustc-LLVM ERROR: Cannot select: intrinsic %llvm.x86.sse42.crc32.32.8
warning: `checksum` (lib) generated 1 warning
error: could not compile `checksum` (lib); 1 warning emitted
