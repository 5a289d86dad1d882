// The cures for each cause of a failure. Where only victims were read, the cause is on a worker that is not known.
#include "remedies.h"

#include "base/mem.h"

#define BY(cause) (1U << CAUSE_##cause)

const FailureCure FAILURE_CURES[] = {
    {BY(EXCEPTION), 0, "Read that error in its log, and fix what raised it."},
    {BY(NONE) | BY(CRASH) | BY(HALTED), SIGN_ONLY_VICTIMS,
     "Read the last error in its log, and in /tmp/tpu_logs/tpu_driver.ERROR"},
    {BY(HALTED), SIGN_ONLY_VICTIMS,
     "Run it again. A halt at the same step is the program's fault. Report a host only if it halts again, with another "
     "program."},
    {BY(OUT_OF_MEMORY), 0, "Make the batch smaller, or shard more of the model, so that it fits the TPU's memory."},
    {BY(HOST_OUT_OF_MEMORY), IS_SERVER,
     "Use fewer loader workers, a smaller shuffle buffer or less prefetching, so that it fits the host's memory."},
    {BY(DISK_FULL), 0, "Make room on that host's disk, or write to a bucket."},
    {BY(STORAGE), 0,
     "Check the job's rights to the bucket or the hub. After a rate limit, retry with a pause. The workers share that "
     "limit, so the host is not at fault."},
    {BY(TPU_IN_USE), 0, "End what is left of an earlier job on that host. View 4 of tputop names it."},
    {BY(MISMATCH), 0,
     "Give every worker the same code, versions, options and batch shapes. Look for a collective or a save that only "
     "some of them run."},
    {BY(VANISHED) | BY(INTERRUPTED), SIGN_ONLY_VICTIMS,
     "Read the end of its output. If that has no error, ask who killed it: a person, a scheduler, or the kernel for "
     "want of memory."},
    {BY(PREEMPTED), 0, "Start it again once the VM is back. If the VM never went, ask who sent the job a SIGTERM."},
    {BY(NEVER_STARTED), 0, "Start the same command on every worker, and check that each can reach the first."},
    {BY(UNEVEN_STEPS), SIGN_ONLY_VICTIMS | IS_SERVER,
     "Give every worker the same number of batches. Drop or pad the last ones, and decide an early stop together."},
    {BY(TIMEOUT), SIGN_ONLY_VICTIMS,
     "Read what that worker did before the barrier. A slow or failed save is a common reason."},
};
const int FAILURE_CURE_COUNT = COUNT_OF(FAILURE_CURES);
