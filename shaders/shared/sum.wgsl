// Sums eight numbers over a workgroup of `GROUP` threads, in a fixed order. Every thread gets the result.

var<workgroup> partial_sums: array<mat2x4f, GROUP>;

fn sum_over_group(thread: u32, own: mat2x4f) -> mat2x4f {
    partial_sums[thread] = own;
    for (var reach = GROUP / 4u; reach > 0u; reach /= 4u) {
        workgroupBarrier();
        if thread < reach {
            partial_sums[thread] += partial_sums[thread + reach] + partial_sums[thread + 2u * reach] + partial_sums[thread + 3u * reach];
        }
    }
    return workgroupUniformLoad(&partial_sums[0]);
}
