; Each of Autophase's oddities shows here, and nothing depends on how pointers are written.
declare i32 @outside(i32)
declare void @unused()

define i32 @f(i32 %n, i128 %wide) {
entry:
  %slot = alloca i64
  %frozen = freeze i32 %n
  switch i32 %frozen, label %other [
    i32 0, label %join
    i32 1, label %join
  ]

other:
  %called = call i32 @outside(i32 7)
  %long = zext i32 %called to i64
  %big = icmp eq i128 %wide, 18446744073709551617
  %flag = xor i1 %big, true
  br i1 %flag, label %join, label %last

join:
  %a = phi i32 [ 0, %entry ], [ 0, %entry ], [ %called, %other ]
  %b = phi i64 [ 5, %entry ], [ 5, %entry ], [ %long, %other ]
  %sum = add i32 %a, %a
  br label %last

last:
  %r = phi i32 [ %n, %other ], [ %sum, %join ]
  ret i32 %r

dead:
  unreachable
}
