; ModuleID = 'blur.cl'
source_filename = "blur.cl"
target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@blur.rows = internal unnamed_addr addrspace(3) global [10000 x float] undef, align 4
@blur.columns = internal unnamed_addr addrspace(3) global [10000 x float] undef, align 4
@__oclc_ABI_version = weak_odr hidden local_unnamed_addr addrspace(4) constant i32 500

; Function Attrs: mustprogress nofree norecurse nosync nounwind willreturn memory(argmem: readwrite)
define protected amdgpu_kernel void @scale(ptr addrspace(1) nocapture noundef align 4 %0, float noundef %1) local_unnamed_addr #0 !kernel_arg_addr_space !5 !kernel_arg_access_qual !6 !kernel_arg_type !7 !kernel_arg_base_type !7 !kernel_arg_type_qual !8 {
  %3 = tail call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %4 = zext nneg i32 %3 to i64
  %5 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %4
  %6 = load float, ptr addrspace(1) %5, align 4, !tbaa !9, !amdgpu.noclobber !13
  %7 = fmul float %6, %1
  store float %7, ptr addrspace(1) %5, align 4, !tbaa !9
  ret void
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workitem.id.x() #1

; Function Attrs: convergent nofree norecurse nounwind
define protected amdgpu_kernel void @blur(ptr addrspace(1) nocapture noundef writeonly align 4 %0, ptr addrspace(1) nocapture noundef readonly align 4 %1, i32 noundef %2) local_unnamed_addr #2 !kernel_arg_addr_space !14 !kernel_arg_access_qual !15 !kernel_arg_type !16 !kernel_arg_base_type !16 !kernel_arg_type_qual !17 {
  %4 = tail call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %5 = zext nneg i32 %4 to i64
  %6 = getelementptr inbounds float, ptr addrspace(1) %1, i64 %5
  %7 = load float, ptr addrspace(1) %6, align 4, !tbaa !9, !amdgpu.noclobber !13
  %8 = getelementptr inbounds [10000 x float], ptr addrspace(3) @blur.rows, i32 0, i32 %4
  store float %7, ptr addrspace(3) %8, align 4, !tbaa !9
  tail call void @llvm.amdgcn.s.barrier()
  %9 = icmp sgt i32 %2, 0
  br i1 %9, label %10, label %31

10:                                               ; preds = %3
  %11 = and i32 %2, 7
  %12 = icmp ult i32 %2, 8
  br i1 %12, label %15, label %13

13:                                               ; preds = %10
  %14 = and i32 %2, 2147483640
  br label %41

15:                                               ; preds = %41, %10
  %16 = phi float [ poison, %10 ], [ %83, %41 ]
  %17 = phi i32 [ 0, %10 ], [ %84, %41 ]
  %18 = phi float [ 0.000000e+00, %10 ], [ %83, %41 ]
  %19 = icmp eq i32 %11, 0
  br i1 %19, label %31, label %20

20:                                               ; preds = %15, %20
  %21 = phi i32 [ %28, %20 ], [ %17, %15 ]
  %22 = phi float [ %27, %20 ], [ %18, %15 ]
  %23 = phi i32 [ %29, %20 ], [ 0, %15 ]
  %24 = add nuw i32 %21, %4
  %25 = getelementptr inbounds [10000 x float], ptr addrspace(3) @blur.rows, i32 0, i32 %24
  %26 = load float, ptr addrspace(3) %25, align 4, !tbaa !9
  %27 = fadd float %22, %26
  %28 = add nuw nsw i32 %21, 1
  %29 = add i32 %23, 1
  %30 = icmp eq i32 %29, %11
  br i1 %30, label %31, label %20, !llvm.loop !18

31:                                               ; preds = %15, %20, %3
  %32 = phi float [ 0.000000e+00, %3 ], [ %16, %15 ], [ %27, %20 ]
  %33 = sitofp i32 %2 to float
  %34 = fdiv float %32, %33, !fpmath !20
  %35 = getelementptr inbounds [10000 x float], ptr addrspace(3) @blur.columns, i32 0, i32 %4
  store float %34, ptr addrspace(3) %35, align 4, !tbaa !9
  tail call void @llvm.amdgcn.s.barrier()
  br i1 %9, label %36, label %104

36:                                               ; preds = %31
  %37 = and i32 %2, 7
  %38 = icmp ult i32 %2, 8
  br i1 %38, label %87, label %39

39:                                               ; preds = %36
  %40 = and i32 %2, 2147483640
  br label %108

41:                                               ; preds = %41, %13
  %42 = phi i32 [ 0, %13 ], [ %84, %41 ]
  %43 = phi float [ 0.000000e+00, %13 ], [ %83, %41 ]
  %44 = phi i32 [ 0, %13 ], [ %85, %41 ]
  %45 = add nuw i32 %42, %4
  %46 = getelementptr inbounds [10000 x float], ptr addrspace(3) @blur.rows, i32 0, i32 %45
  %47 = load float, ptr addrspace(3) %46, align 4, !tbaa !9
  %48 = fadd float %43, %47
  %49 = or disjoint i32 %42, 1
  %50 = add nuw i32 %49, %4
  %51 = getelementptr inbounds [10000 x float], ptr addrspace(3) @blur.rows, i32 0, i32 %50
  %52 = load float, ptr addrspace(3) %51, align 4, !tbaa !9
  %53 = fadd float %48, %52
  %54 = or disjoint i32 %42, 2
  %55 = add nuw i32 %54, %4
  %56 = getelementptr inbounds [10000 x float], ptr addrspace(3) @blur.rows, i32 0, i32 %55
  %57 = load float, ptr addrspace(3) %56, align 4, !tbaa !9
  %58 = fadd float %53, %57
  %59 = or disjoint i32 %42, 3
  %60 = add nuw i32 %59, %4
  %61 = getelementptr inbounds [10000 x float], ptr addrspace(3) @blur.rows, i32 0, i32 %60
  %62 = load float, ptr addrspace(3) %61, align 4, !tbaa !9
  %63 = fadd float %58, %62
  %64 = or disjoint i32 %42, 4
  %65 = add nuw i32 %64, %4
  %66 = getelementptr inbounds [10000 x float], ptr addrspace(3) @blur.rows, i32 0, i32 %65
  %67 = load float, ptr addrspace(3) %66, align 4, !tbaa !9
  %68 = fadd float %63, %67
  %69 = or disjoint i32 %42, 5
  %70 = add nuw i32 %69, %4
  %71 = getelementptr inbounds [10000 x float], ptr addrspace(3) @blur.rows, i32 0, i32 %70
  %72 = load float, ptr addrspace(3) %71, align 4, !tbaa !9
  %73 = fadd float %68, %72
  %74 = or disjoint i32 %42, 6
  %75 = add nuw i32 %74, %4
  %76 = getelementptr inbounds [10000 x float], ptr addrspace(3) @blur.rows, i32 0, i32 %75
  %77 = load float, ptr addrspace(3) %76, align 4, !tbaa !9
  %78 = fadd float %73, %77
  %79 = or disjoint i32 %42, 7
  %80 = add nuw i32 %79, %4
  %81 = getelementptr inbounds [10000 x float], ptr addrspace(3) @blur.rows, i32 0, i32 %80
  %82 = load float, ptr addrspace(3) %81, align 4, !tbaa !9
  %83 = fadd float %78, %82
  %84 = add nuw nsw i32 %42, 8
  %85 = add i32 %44, 8
  %86 = icmp eq i32 %85, %14
  br i1 %86, label %15, label %41

87:                                               ; preds = %108, %36
  %88 = phi float [ poison, %36 ], [ %158, %108 ]
  %89 = phi i32 [ 0, %36 ], [ %159, %108 ]
  %90 = phi float [ 0.000000e+00, %36 ], [ %158, %108 ]
  %91 = icmp eq i32 %37, 0
  br i1 %91, label %104, label %92

92:                                               ; preds = %87, %92
  %93 = phi i32 [ %101, %92 ], [ %89, %87 ]
  %94 = phi float [ %100, %92 ], [ %90, %87 ]
  %95 = phi i32 [ %102, %92 ], [ 0, %87 ]
  %96 = mul nuw nsw i32 %93, 100
  %97 = add nuw i32 %96, %4
  %98 = getelementptr inbounds [10000 x float], ptr addrspace(3) @blur.columns, i32 0, i32 %97
  %99 = load float, ptr addrspace(3) %98, align 4, !tbaa !9
  %100 = fadd float %94, %99
  %101 = add nuw nsw i32 %93, 1
  %102 = add i32 %95, 1
  %103 = icmp eq i32 %102, %37
  br i1 %103, label %104, label %92, !llvm.loop !21

104:                                              ; preds = %87, %92, %31
  %105 = phi float [ 0.000000e+00, %31 ], [ %88, %87 ], [ %100, %92 ]
  %106 = fdiv float %105, %33, !fpmath !20
  %107 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %5
  store float %106, ptr addrspace(1) %107, align 4, !tbaa !9
  ret void

108:                                              ; preds = %108, %39
  %109 = phi i32 [ 0, %39 ], [ %159, %108 ]
  %110 = phi float [ 0.000000e+00, %39 ], [ %158, %108 ]
  %111 = phi i32 [ 0, %39 ], [ %160, %108 ]
  %112 = mul nuw nsw i32 %109, 100
  %113 = add nuw i32 %112, %4
  %114 = getelementptr inbounds [10000 x float], ptr addrspace(3) @blur.columns, i32 0, i32 %113
  %115 = load float, ptr addrspace(3) %114, align 4, !tbaa !9
  %116 = fadd float %110, %115
  %117 = mul nuw i32 %109, 100
  %118 = add nuw i32 %117, 100
  %119 = add nuw i32 %118, %4
  %120 = getelementptr inbounds [10000 x float], ptr addrspace(3) @blur.columns, i32 0, i32 %119
  %121 = load float, ptr addrspace(3) %120, align 4, !tbaa !9
  %122 = fadd float %116, %121
  %123 = mul nuw i32 %109, 100
  %124 = add nuw i32 %123, 200
  %125 = add nuw i32 %124, %4
  %126 = getelementptr inbounds [10000 x float], ptr addrspace(3) @blur.columns, i32 0, i32 %125
  %127 = load float, ptr addrspace(3) %126, align 4, !tbaa !9
  %128 = fadd float %122, %127
  %129 = mul nuw i32 %109, 100
  %130 = add nuw i32 %129, 300
  %131 = add nuw i32 %130, %4
  %132 = getelementptr inbounds [10000 x float], ptr addrspace(3) @blur.columns, i32 0, i32 %131
  %133 = load float, ptr addrspace(3) %132, align 4, !tbaa !9
  %134 = fadd float %128, %133
  %135 = mul nuw i32 %109, 100
  %136 = add nuw i32 %135, 400
  %137 = add nuw i32 %136, %4
  %138 = getelementptr inbounds [10000 x float], ptr addrspace(3) @blur.columns, i32 0, i32 %137
  %139 = load float, ptr addrspace(3) %138, align 4, !tbaa !9
  %140 = fadd float %134, %139
  %141 = mul nuw i32 %109, 100
  %142 = add nuw i32 %141, 500
  %143 = add nuw i32 %142, %4
  %144 = getelementptr inbounds [10000 x float], ptr addrspace(3) @blur.columns, i32 0, i32 %143
  %145 = load float, ptr addrspace(3) %144, align 4, !tbaa !9
  %146 = fadd float %140, %145
  %147 = mul nuw i32 %109, 100
  %148 = add nuw i32 %147, 600
  %149 = add nuw i32 %148, %4
  %150 = getelementptr inbounds [10000 x float], ptr addrspace(3) @blur.columns, i32 0, i32 %149
  %151 = load float, ptr addrspace(3) %150, align 4, !tbaa !9
  %152 = fadd float %146, %151
  %153 = mul nuw i32 %109, 100
  %154 = add nuw i32 %153, 700
  %155 = add nuw i32 %154, %4
  %156 = getelementptr inbounds [10000 x float], ptr addrspace(3) @blur.columns, i32 0, i32 %155
  %157 = load float, ptr addrspace(3) %156, align 4, !tbaa !9
  %158 = fadd float %152, %157
  %159 = add nuw nsw i32 %109, 8
  %160 = add i32 %111, 8
  %161 = icmp eq i32 %160, %40
  br i1 %161, label %87, label %108
}

; Function Attrs: convergent mustprogress nocallback nofree nounwind willreturn
declare void @llvm.amdgcn.s.barrier() #3

attributes #0 = { mustprogress nofree norecurse nosync nounwind willreturn memory(argmem: readwrite) "amdgpu-flat-work-group-size"="1,256" "amdgpu-no-agpr" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx90a" "target-features"="+16-bit-insts,+atomic-buffer-global-pk-add-f16-insts,+atomic-fadd-rtn-insts,+ci-insts,+dl-insts,+dot1-insts,+dot10-insts,+dot2-insts,+dot3-insts,+dot4-insts,+dot5-insts,+dot6-insts,+dot7-insts,+dpp,+gfx8-insts,+gfx9-insts,+gfx90a-insts,+mai-insts,+s-memrealtime,+s-memtime-inst,+wavefrontsize64" "uniform-work-group-size"="true" }
attributes #1 = { mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { convergent nofree norecurse nounwind "amdgpu-flat-work-group-size"="1,256" "amdgpu-no-agpr" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx90a" "target-features"="+16-bit-insts,+atomic-buffer-global-pk-add-f16-insts,+atomic-fadd-rtn-insts,+ci-insts,+dl-insts,+dot1-insts,+dot10-insts,+dot2-insts,+dot3-insts,+dot4-insts,+dot5-insts,+dot6-insts,+dot7-insts,+dpp,+gfx8-insts,+gfx9-insts,+gfx90a-insts,+mai-insts,+s-memrealtime,+s-memtime-inst,+wavefrontsize64" "uniform-work-group-size"="true" }
attributes #3 = { convergent mustprogress nocallback nofree nounwind willreturn }

!llvm.module.flags = !{!0, !1, !2}
!opencl.ocl.version = !{!3}
!llvm.ident = !{!4}

!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
!1 = !{i32 1, !"wchar_size", i32 4}
!2 = !{i32 8, !"PIC Level", i32 2}
!3 = !{i32 1, i32 2}
!4 = !{!"Debian clang version 19.1.7 (3~deb12u1)"}
!5 = !{i32 1, i32 0}
!6 = !{!"none", !"none"}
!7 = !{!"float*", !"float"}
!8 = !{!"", !""}
!9 = !{!10, !10, i64 0}
!10 = !{!"float", !11, i64 0}
!11 = !{!"omnipotent char", !12, i64 0}
!12 = !{!"Simple C/C++ TBAA"}
!13 = !{}
!14 = !{i32 1, i32 1, i32 0}
!15 = !{!"none", !"none", !"none"}
!16 = !{!"float*", !"float*", !"int"}
!17 = !{!"", !"const", !""}
!18 = distinct !{!18, !19}
!19 = !{!"llvm.loop.unroll.disable"}
!20 = !{float 2.500000e+00}
!21 = distinct !{!21, !19}
