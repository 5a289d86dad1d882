// The table of cures. A row gives the findings that it cures, the facts that must all hold, the facts of which none may
// hold, and the text. A finding's steps are the rows that fit, in this order, so the likeliest comes first.
#include "remedies.h"

#include "base/mem.h"

#define FOR(id) FINDING_BIT(FINDING_##id)
#define IDLE_TIME (FOR(HOST_BOUND) | FOR(INPUT_BOUND))
#define STOPS (FOR(STALLS) | FOR(CHECKPOINT_STALL))
#define RECOMPILES (FOR(STALLS) | FOR(SLOWDOWN) | FOR(RECOMPILING))
#define SHORT_OF_HBM (FOR(HBM_PRESSURE) | FOR(OUT_OF_MEMORY))
// Transfers that are none of these are copies.
#define NAMED_TRANSFERS (SIGN_COLLECTIVES | SIGN_INPUT | SIGN_SENDS)

// These kinds of job usually have rows of their own, so the general row for a cure leaves them out.
#define OWN_ROW (IS_SERVER | IS_JAX | IS_TORCH_XLA | IS_TENSORFLOW)
#define MANAGED (ON_GKE | ON_KAGGLE | ON_COLAB)

#define SHARD_SERVER(cores) "Spread the model over every core. With vLLM: --tensor-parallel-size " cores
#define ALIGN(widths)                                                                                                  \
    "Make the batch a core a multiple of 128 (at least of 8), and model widths multiples of " widths "."
#define DELETE_REQUEST "gcloud compute tpus queued-resources delete REQUEST --zone ZONE --force"
#define DELETE_GROUP "gcloud compute instance-groups managed delete GROUP --region REGION"

#define HUNG_POD (FOR(STOPPED) | FOR(NO_PROGRESS) | FOR(WORKER_STUCK))
#define STACKS_MISSING (SIGN_POLLED_POD | SIGN_NO_SPY | SIGN_STACKS_DENIED)
#define SEE_ALL_STACKS "See every worker's stack, with the same --tpu, --ssh or --kube: tputop stacks"

const Remedy REMEDIES[] = {
    // What Google does to the VM.
    {FOR(PREEMPTED), 0, 0, "Make the TPU anew, as a preempted one cannot start again, and then resume the job."},
    {FOR(MAINTENANCE), 0, 0, "Have the job's work saved by then, and start it again once the VM is back."},
    {FOR(PREEMPTED) | FOR(MAINTENANCE), 0, 0, "Keep what you need in a bucket, as the VM's disk may go with it."},

    // Cores that do nothing.
    {FOR(IDLE_DEVICES), IS_SERVER | ON_EIGHT_CORES, 0, SHARD_SERVER("8")},
    {FOR(IDLE_DEVICES), IS_SERVER | ON_FOUR_CORES, 0, SHARD_SERVER("4")},
    {FOR(IDLE_DEVICES), IS_SERVER, ON_FOUR_CORES | ON_EIGHT_CORES, SHARD_SERVER("CORES")},
    // From JAX 0.9, make_mesh gives explicit axes, under which ordinary code raises, and older versions lack its option
    // for that. Mesh has automatic axes in all of them.
    {FOR(IDLE_DEVICES), IS_JAX, 0,
     "Arrays land on device 0 unless sharded. Build a mesh: mesh = jax.sharding.Mesh(jax.devices(), ('data',))"},
    {FOR(IDLE_DEVICES), IS_JAX, 0,
     "Shard each batch over it: jax.device_put(batch, jax.sharding.NamedSharding(mesh, "
     "jax.sharding.PartitionSpec('data')))"},
    {FOR(IDLE_DEVICES), IS_TORCH_XLA, 0, "Start a process a core: torch_xla.launch(main)"},
    {FOR(IDLE_DEVICES), IS_TORCH_XLA, 0,
     "Or keep one process, call xr.use_spmd() first, and shard the tensors: xs.mark_sharding(tensor, mesh, spec)"},
    {FOR(IDLE_DEVICES), IS_TORCH_TPU, 0,
     "Start a process a core with torchrun, and join them: dist.init_process_group(backend='tpu_dist')"},
    {FOR(IDLE_DEVICES), IS_TENSORFLOW, 0,
     "Build the model under the strategy: with tf.distribute.TPUStrategy(resolver).scope():"},
    {FOR(IDLE_DEVICES), 0, OWN_ROW | IS_TORCH_TPU | IS_NO_JOB,
     "Shard the batch over every core, or start a process a core. A job uses one unless told otherwise."},
    {FOR(IDLE_DEVICES), 0, IS_NO_JOB | ON_KAGGLE | ON_COLAB,
     "If that many cores are all the job needs, a smaller TPU costs less."},
    {FOR(IDLE_DEVICES), IS_NO_JOB, 0,
     "Another job could have them: chips=$(tputop wait --chips 1) && TPU_VISIBLE_CHIPS=$chips "
     "TPU_CHIPS_PER_PROCESS_BOUNDS=1,1,1 TPU_PROCESS_BOUNDS=1,1,1 python train.py"},

    // A server's idle time.
    {IDLE_TIME | STOPS | FOR(SLOWDOWN), IS_SERVER, 0,
     "Little traffic is the usual cause. Send more requests at once, or serve from fewer chips."},
    {IDLE_TIME, IS_SERVER, 0,
     "If requests wait meanwhile, let a step take more. With vLLM, raise --max-num-seqs and --max-num-batched-tokens"},
    {STOPS | FOR(RECOMPILING), IS_SERVER, 0,
     "If it stops with requests waiting, it may be compiling. With vLLM, leave SKIP_JAX_PRECOMPILE unset."},

    // The way to the cause.
    {FOR(HOST_BOUND), 0, SIGN_STACKS_SEEN, "See where its Python spends the time, without pausing it: tputop stacks"},

    // Input.
    {FOR(INPUT_BOUND), SIGN_STACKS_SEEN, IS_SERVER | SIGN_INPUT,
     "Copy the next batch from another thread while the step runs, and send it in its smallest type, such as uint8."},
    {IDLE_TIME, SIGN_INPUT | IS_JAX, 0,
     "Add loader workers while the host has idle CPU. In Grain: worker_count=16 for a DataLoader, or for an "
     "IterDataset: "
     "dataset.mp_prefetch(grain.MultiprocessingOptions(num_workers=16))"},
    {IDLE_TIME, SIGN_INPUT | IS_TORCH, 0,
     "Add loader workers while the host has idle CPU: DataLoader(dataset, num_workers=16, persistent_workers=True)"},
    {IDLE_TIME, SIGN_INPUT | IS_TORCH_XLA, 0,
     "Copy batches to the TPU ahead of time: pl.MpDeviceLoader(loader, device)"},
    {IDLE_TIME, SIGN_INPUT | IS_TENSORFLOW, 0,
     "Prepare batches in parallel and ahead of time: dataset.map(f, "
     "num_parallel_calls=tf.data.AUTOTUNE).prefetch(tf.data.AUTOTUNE)"},
    {IDLE_TIME, SIGN_INPUT, OWN_ROW | IS_TORCH,
     "Add loader workers while the host has idle CPU, and prefetch batches."},
    {IDLE_TIME, SIGN_INPUT, IS_SERVER | SIGN_DISPATCH, "Decode and tokenise offline, so that the loader only reads."},

    // Dispatch and sync.
    // The guard's own environment variable does nothing, since JAX resets it while it loads.
    {FOR(HOST_BOUND), SIGN_DISPATCH | IS_JAX, 0,
     "Put the whole step under jax.jit, and log the previous step's loss. To find copies to the host: "
     "jax.config.update('jax_transfer_guard_device_to_host', 'log')"},
    {FOR(HOST_BOUND), SIGN_DISPATCH | IS_TORCH_XLA, 0,
     "Keep .item() and .cpu() out of the step. To find them, and aten:: ops that fall back to the CPU: "
     "PT_XLA_DEBUG_LEVEL=2"},
    {FOR(HOST_BOUND), SIGN_DISPATCH | IS_TORCH_TPU, 0,
     "Keep .item() and .cpu() out of the step, and compile it: torch.compile(model, backend='tpu')"},
    {FOR(HOST_BOUND), SIGN_DISPATCH | IS_TORCH, IS_TORCH_XLA | IS_TORCH_TPU,
     "Keep .item() and .cpu() out of the step."},
    {FOR(HOST_BOUND), SIGN_DISPATCH | IS_TENSORFLOW, 0,
     "Run many steps a call: model.compile(..., steps_per_execution=32)"},
    {FOR(HOST_BOUND), SIGN_DISPATCH, OWN_ROW | IS_TORCH,
     "Compile the whole step, and read no value from the TPU inside it, such as the loss for a log line."},
    {FOR(HOST_BOUND), SIGN_STACKS_SEEN, SIGN_DISPATCH, "Log less often, or from another thread."},
    {FOR(HOST_BOUND), 0, IS_SERVER | SIGN_STACKS_SEEN,
     "To be sure, rerun on synthetic data: if the idle time vanishes, it was the input."},
    {FOR(HOST_BOUND), SIGN_UNMETERED | IS_JAX, 0,
     "tputop can tell, given Grain's DataLoader (0.2.17 or later) and prometheus_client: "
     "ENABLE_PYGRAIN_PROMETHEUS_TELEMETRY=true PROMETHEUS_MULTIPROC_DIR=$(mktemp -d)"},

    // A server's queue.
    {FOR(QUEUEING), IS_SERVER | SIGN_FULL_CACHE, 0,
     "Make room in the KV cache. With vLLM, lower --max-model-len, raise --gpu-memory-utilization, or: "
     "--kv-cache-dtype fp8"},
    {FOR(QUEUEING), IS_SERVER, SIGN_FULL_CACHE,
     "Let a step take more requests. With vLLM, raise --max-num-seqs and --max-num-batched-tokens"},
    {FOR(QUEUEING), 0, 0, "Else serve from more chips or replicas, or send fewer requests at once."},

    // Saves, and other stops.
    {FOR(STALLS), SIGN_LONG_STOPS, IS_SERVER | SIGN_NOT_SAVES,
     "If it waits for another host, as a trainer does for its sampler, overlap the two or give that host more chips."},
    {STOPS, IS_JAX, SIGN_NOT_SAVES,
     "Save in the background, and call wait_until_finished() only at the end. In Orbax: "
     "ocp.CheckpointManagerOptions(enable_async_checkpointing=True)"},
    {STOPS, IS_TORCH_XLA, SIGN_NOT_SAVES,
     "Save in the background. With SPMD, torch_xla's CheckpointManager does: manager.save_async(step, state_dict)"},
    {STOPS, IS_TENSORFLOW, SIGN_NOT_SAVES,
     "Save in the background: checkpoint.save(path, options=tf.train.CheckpointOptions(enable_async=True))"},
    {STOPS, 0, OWN_ROW | SIGN_NOT_SAVES, "Save checkpoints in the background, so that the steps go on meanwhile."},
    {FOR(CHECKPOINT_STALL), 0, IS_SERVER, "Save less often."},
    {FOR(STALLS), SIGN_NOT_COMPILES, IS_SERVER, "Evaluate less often, or on fewer batches."},
    {FOR(STALLS), 0, IS_SERVER | SIGN_NOT_SAVES, "Save and evaluate less often."},

    // A job that has slowed, and recompilation.
    {FOR(SLOWDOWN), 0, IS_SERVER,
     "Go back to when it fell and see what changed: a new epoch or data shard, evaluation, or another process on the "
     "host."},
    {RECOMPILES, IS_JAX, SIGN_NOT_COMPILES,
     "If it recompiles, pad batches to fixed shapes. To see what compiles and why: JAX_LOG_COMPILES=1 "
     "JAX_EXPLAIN_CACHE_MISSES=1"},
    {RECOMPILES, IS_TORCH_XLA, SIGN_NOT_COMPILES,
     "If it recompiles, pad batches to fixed shapes. To see what compiles and why: PT_XLA_DEBUG_LEVEL=2"},
    {RECOMPILES, IS_TORCH_TPU, SIGN_NOT_COMPILES,
     "If it recompiles, pad batches to fixed shapes, and compile for those: torch.compile(model, backend='tpu', "
     "dynamic=False)"},
    {RECOMPILES, IS_TENSORFLOW, SIGN_NOT_COMPILES,
     "If it recompiles, keep shapes fixed: dataset.batch(size, drop_remainder=True)"},
    {RECOMPILES, 0, OWN_ROW | IS_TORCH_TPU | SIGN_NOT_COMPILES, "If it recompiles, pad batches to fixed shapes."},
    {FOR(RECOMPILING), IS_JAX, 0, "Keep what was compiled for the next run: JAX_COMPILATION_CACHE_DIR=~/.cache/jax"},
    {FOR(STALLS), SIGN_UNMETERED, IS_SERVER | IS_TORCH | IS_TENSORFLOW | SIGN_NOT_SAVES,
     "tputop can tell saves from other stops, given Orbax and prometheus_client: "
     "ENABLE_ORBAX_PROMETHEUS_TELEMETRY=true"},

    // HBM.
    {FOR(OUT_OF_MEMORY), SIGN_VMEM, 0, "Give the kernel that the log names smaller blocks."},
    {FOR(OUT_OF_MEMORY), SIGN_VMEM, 0,
     "Or raise the limit, as far as the chip has VMEM: LIBTPU_INIT_ARGS=--xla_tpu_scoped_vmem_limit_kib=65536"},
    {FOR(OUT_OF_MEMORY), 0, IS_SERVER | SIGN_VMEM,
     "Use a smaller batch a core, and accumulate gradients to keep the whole the same."},
    {SHORT_OF_HBM, IS_SERVER, SIGN_VMEM,
     "Leave more HBM free of the KV cache. With vLLM, lower --gpu-memory-utilization, which holds for TPUs too."},
    {FOR(HBM_PRESSURE), 0, IS_SERVER, "Save a checkpoint now, and look for arrays that are kept from step to step."},
    {SHORT_OF_HBM, IS_JAX, SIGN_VMEM, "Let a step reuse its state's memory: jax.jit(step, donate_argnums=0)"},
    {SHORT_OF_HBM, IS_JAX, SIGN_VMEM, "Recompute activations in place of keeping them: jax.checkpoint(layer)"},
    {SHORT_OF_HBM, IS_TORCH_XLA, SIGN_VMEM,
     "Recompute activations in place of keeping them: torch_xla.distributed.fsdp.checkpoint_module(layer)"},
    {FOR(HBM_PRESSURE), 0, IS_SERVER, "Use a smaller batch, or shard the model over more cores."},
    {FOR(OUT_OF_MEMORY), 0, SIGN_VMEM, "Shard the model over more cores, or use shorter sequences."},

    // A job that fails, or gets nowhere.
    {FOR(WORKER_FAILED), SIGN_OTHERS_WAIT, 0,
     "End the job on every worker. The others cannot go on, and are billed while they wait."},
    {FOR(JOB_FAILED), SIGN_ONLY_VICTIMS, 0,
     "Find the worker that failed first. Copy every worker's log into one folder, and ask for a report of that "
     "folder."},
    {FOR(JOB_FAILED), 0, 0, "To hear of the next failure at once: tputop --webhook URL"},
    {FOR(TPU_IN_USE), 0, 0,
     "If the holder is a job or a notebook of yours that is done, end it. View 4 of tputop names it."},
    {FOR(TPU_IN_USE), 0, 0, "Else queue for the chips: tputop wait && python train.py"},
    {FOR(ON_CPU), IS_JAX, 0, "Install the TPU's library in the job's own environment: pip install -U 'jax[tpu]'"},
    {FOR(ON_CPU), IS_JAX, 0, "Make it fail, with the reason, in place of falling back: JAX_PLATFORMS=tpu,cpu"},
    {FOR(ON_CPU), 0, IS_JAX | IS_TORCH | IS_TENSORFLOW,
     "Install libtpu in the job's own environment, and check that nothing in it asks for the CPU."},
    {FOR(ON_CPU), IS_TORCH, 0,
     "Install the TPU's library in the job's own environment, and name the device: PJRT_DEVICE=TPU"},
    {FOR(ON_CPU), IS_TENSORFLOW, 0,
     "Connect to the TPU before the model is built: tf.distribute.cluster_resolver.TPUClusterResolver(tpu='local')"},
    {FOR(NAN_LOSS) | FOR(LOSS_DIVERGED), 0, IS_SERVER, "Stop it, and go back to a checkpoint from before that step."},
    {FOR(NAN_LOSS) | FOR(LOSS_DIVERGED), 0, IS_SERVER,
     "Lower the learning rate or warm up for longer, clip the gradients, and look at that step's batch."},
    {FOR(NAN_LOSS), IS_JAX, 0, "To find the operation, at some cost in speed: JAX_DEBUG_NANS=True"},

    // Runs.
    {FOR(CRASH_LOOP), 0, 0, "Stop the loop that restarts it, and read the end of the last attempt's log."},
    {FOR(CRASH_LOOP), 0, 0,
     "If it fails at the same step each time, look at that step's batch. If it is preempted each time, save sooner."},
    {FOR(WORK_AT_RISK), 0, 0, "If its saves have stopped, look in its log for one that failed, and at the free space."},
    {FOR(WORK_AT_RISK), 0, 0, "Else save more often, and in the background, so that the steps go on meanwhile."},

    // Busy time.
    {FOR(LOW_MXU) | FOR(MEMORY_BOUND), IS_SERVER, 0,
     "This is normal for token generation. More requests at once do more for each byte read. With vLLM, raise "
     "--max-num-seqs"},
    {FOR(LOW_MXU) | FOR(MEMORY_BOUND), IS_SERVER, 0,
     "Read fewer bytes, with quantised weights or cache. With vLLM: --kv-cache-dtype fp8"},
    {FOR(LOW_MXU) | FOR(MEMORY_BOUND), 0, IS_SERVER, "Use bfloat16, and the largest batch that fits."},
    {FOR(MEMORY_BOUND), 0, IS_SERVER,
     "If it generates tokens, this is normal. Quantised weights mean fewer bytes to read."},
    {FOR(LOW_MXU), ON_NARROW_MXU, IS_SERVER, ALIGN("128")},
    {FOR(LOW_MXU), ON_WIDE_MXU, IS_SERVER, ALIGN("256")},
    {FOR(LOW_MXU), 0, IS_SERVER | ON_NARROW_MXU | ON_WIDE_MXU, ALIGN("128, or 256 on v6e and 7x")},
    {FOR(LOW_MXU), 0, IS_SERVER | SIGN_PROFILED, "See which ops take the time, and their padding: tputop profile"},

    // Ops that wait for data.
    {FOR(WAITING_ON_TRANSFERS), SIGN_SENDS, 0,
     "On several slices these are likely collectives between them, over the slower network of the data centre. Send "
     "less between slices, give each chip a larger batch, and check that no slice lags."},
    {FOR(WAITING_ON_TRANSFERS), SIGN_SENDS, IS_SERVER,
     "On one slice they wait for the host. Keep callbacks and prints out of the compiled step, and if a loader feeds "
     "it that way, prefetch batches."},
    {FOR(WAITING_ON_TRANSFERS), SIGN_SENDS | IS_SERVER, 0,
     "On one slice they wait for the host. Keep callbacks and prints out of the compiled step."},
    {FOR(WAITING_ON_TRANSFERS), SIGN_INPUT, IS_SERVER,
     "The ops wait for the host to feed them. Prefetch batches, and add loader workers while the host has idle CPU."},
    {FOR(WAITING_ON_TRANSFERS), SIGN_COLLECTIVES, IS_SERVER,
     "Give each chip more to compute for what it sends: a larger batch a chip, and less tensor parallelism."},
    {FOR(WAITING_ON_TRANSFERS), SIGN_COLLECTIVES | IS_SERVER, 0,
     "Spread the model over fewer chips, and run more replicas. With vLLM, lower --tensor-parallel-size"},
    {FOR(WAITING_ON_TRANSFERS), SIGN_COLLECTIVES | IS_JAX, 0,
     "Keep arrays from being resharded between layers: jax.lax.with_sharding_constraint(x, sharding)"},
    {FOR(WAITING_ON_TRANSFERS), SIGN_COLLECTIVES, 0,
     "A collective also waits for its slowest core. Check that the work is sharded evenly, and that no host lags."},
    {FOR(WAITING_ON_TRANSFERS), IS_JAX, NAMED_TRANSFERS,
     "If arrays are offloaded to the host's memory, keep those that fit in HBM: sharding.with_memory_kind('device')"},
    {FOR(WAITING_ON_TRANSFERS), 0, IS_JAX | NAMED_TRANSFERS,
     "If arrays are offloaded to the host's memory, keep those that fit in HBM."},
    {FOR(WAITING_ON_TRANSFERS), 0, NAMED_TRANSFERS,
     "Copy fewer bytes, in bfloat16 or less, or hide the copies behind more work with a larger batch."},

    // Hosts and cores that hold the rest up.
    {FOR(STRAGGLER), 0, IS_SERVER, "Check that host's input and CPU: every step waits for the slowest core."},
    {FOR(STRAGGLER), 0, 0, "Check that the work and the model are sharded evenly."},
    {FOR(STRAGGLER), 0, 0, "If the same chip lags in another job, report it."},
    {FOR(UNREACHABLE), SIGN_LINK_LOST, 0,
     "This alone says nothing of its job, which likely runs while the others take steps. The login is tried again by "
     "itself."},
    {FOR(UNREACHABLE), ON_LISTED_WORKER, ON_GKE,
     "Ask that worker: gcloud compute tpus tpu-vm ssh NAME --zone ZONE --worker=N --command='tputop doctor'"},
    {FOR(UNREACHABLE), ON_GKE, 0, "Ask that worker: kubectl exec POD -- tputop doctor"},
    {FOR(UNREACHABLE), 0, ON_GKE | ON_LISTED_WORKER, "Log in to that worker and run: tputop doctor"},
    {FOR(UNREACHABLE), 0, SIGN_LINK_LOST,
     "After a refusal its job has ended; after a timeout it hangs, or the host is down. The others will wait for it, "
     "so restart the job on all."},
    {FOR(SLICE_ERROR), 0, 0, "Read the job's log and /tmp/tpu_logs, then restart it on every worker."},
    {FOR(SLICE_ERROR), 0, 0, "If the same host fails again, recreate the slice."},

    // Figures that are missing or false.
    {FOR(NO_METRICS), SIGN_ORPHANS, 0, "If nothing needs them, end them: kill PID"},
    {FOR(NO_METRICS), SIGN_HANGS, 0,
     "The job is likely stopped, hung or short of CPU. Its figures return when it answers."},
    {FOR(NO_METRICS), SIGN_LOCAL_ADDRESSES, SIGN_HANGS,
     "The job has TPU_PROCESS_ADDRESSES=local, as on Kaggle, which likely keeps libtpu's metrics server from starting. "
     "Unset it before the framework loads: os.environ.pop('TPU_PROCESS_ADDRESSES', None)"},
    {FOR(NO_METRICS), 0, SIGN_ORPHANS | SIGN_HANGS | SIGN_LOCAL_ADDRESSES,
     "Wait, if the job is still starting. Else its libtpu may be too old to serve metrics."},
    {FOR(NO_METRICS), 0, SIGN_ORPHANS | SIGN_HANGS | SIGN_LOCAL_ADDRESSES,
     "If it serves them on another port, name that: --source runtime=localhost:PORT"},
    {FOR(GAUGE_SUSPECT), 0, 0,
     "Go by the job's own speed: the fault is in libtpu's gauge. The stuck time counts in no mean and is not billed as "
     "idle."},
    {FOR(GAUGE_SUSPECT), 0, 0, "A restart of the job resets the gauge."},

    // A job that has stopped or ended.
    {FOR(STOPPED) | FOR(NO_PROGRESS) | FOR(WORKER_STUCK), SIGN_SUSPENDED, 0,
     "Let it go on, with fg in its shell, or: kill -CONT PID"},
    {FOR(STOPPED) | FOR(NO_PROGRESS), 0, SIGN_SUSPENDED,
     "Read the end of its log: a save, an evaluation or a compilation explains a pause."},
    {FOR(STOPPED) | FOR(NO_PROGRESS), 0, SIGN_SUSPENDED | SIGN_WORKERS_COMPARED, "See where it waits: tputop stacks"},
    {FOR(NO_PROGRESS), ON_SLICE, SIGN_SUSPENDED | ON_POD,
     "A collective waits for the slowest worker, so the cause may be on another. To compare them all, watch the pod "
     "with --tpu, --ssh or --kube."},
    {FOR(WORKER_STUCK), SIGN_STACKS_SEEN, SIGN_STRAGGLES,
     "Find out what that line waits for on that worker, such as a bucket, a file or a lock. It is no sign of a bad "
     "chip."},
    {FOR(WORKER_STUCK), SIGN_STRAGGLES, 0,
     "Compare that worker's CPU, disk and share of the input with the others'. It is no sign of a bad chip."},
    {FOR(WORKER_STUCK), 0, SIGN_STACKS_SEEN | SIGN_SUSPENDED,
     "Read the end of that worker's log. The cores' state alone is too little to report a machine on."},
    {HUNG_POD, SIGN_POLLED_POD, SIGN_SUSPENDED,
     "The workers' stacks would show who waits for whom. To get them, watch the pod with --tpu, --ssh or --kube."},
    {HUNG_POD, SIGN_NO_SPY, SIGN_SUSPENDED,
     "The workers' stacks would show who waits for whom, and that takes py-spy. Install it here, watch the pod anew, "
     "and it is sent to them: pip install py-spy"},
    {HUNG_POD, SIGN_STACKS_DENIED, SIGN_SUSPENDED | SIGN_NO_SPY,
     "The workers' stacks would show who waits for whom, and reading them takes root. Add --sudo, and in a container "
     "the SYS_PTRACE capability."},
    {FOR(STOPPED) | FOR(NO_PROGRESS), SIGN_WORKERS_COMPARED, SIGN_SUSPENDED | STACKS_MISSING, SEE_ALL_STACKS},
    {FOR(WORKER_STUCK), 0, SIGN_SUSPENDED | STACKS_MISSING, SEE_ALL_STACKS},
    {FOR(NO_PROGRESS), 0, IS_SERVER | ON_SLICE | SIGN_SUSPENDED,
     "If it is hung, its chips are billed all the same. End it, and restart it from its last checkpoint."},
    {FOR(NO_PROGRESS), ON_SLICE, IS_SERVER | SIGN_SUSPENDED,
     "If it is hung, the whole slice is billed all the same. End it on every worker, and restart it from its last "
     "checkpoint."},
    {FOR(NO_PROGRESS), IS_SERVER, SIGN_SUSPENDED, "If it is hung, its chips are billed all the same. Restart it."},
    {FOR(JOB_ENDED), 0, SIGN_OUTCOME_KNOWN, "Read the end of its log to learn whether it finished or failed."},
    {FOR(UNUSED), IS_SERVER, 0, "Check whether the server still gets requests."},
    {FOR(UNUSED), 0, IS_SERVER | IS_NO_JOB, "Check whether the job has finished or hangs."},
    {FOR(UNUSED), 0, IS_NO_JOB | SIGN_ALL_SEEN | ON_KAGGLE | ON_COLAB,
     "If it is done, end it, so that others can have its chips."},

    // How to stop paying. Ending a notebook's session can end no one else's job.
    {FOR(UNUSED), IS_NO_JOB | IN_CONTAINER, SIGN_ALL_SEEN | ON_KAGGLE | ON_COLAB,
     "A job may be hidden from this container. To be sure, run on the host itself: sudo tputop"},
    {FOR(UNUSED), IS_NO_JOB | ON_POD, SIGN_ALL_SEEN | IN_CONTAINER,
     "Another user's job may be hidden from you. To be sure, add --sudo."},
    {FOR(UNUSED), IS_NO_JOB, SIGN_ALL_SEEN | IN_CONTAINER | ON_KAGGLE | ON_COLAB | ON_POD,
     "Another user's job may be hidden from you. To be sure: sudo tputop"},
    {FOR(UNUSED), SIGN_ALL_SEEN | ON_SLICE, ON_WHOLE_POD, "Check that no other worker has a job: tputop --pod"},
    {FOR(UNUSED), ON_KAGGLE, 0, "A session uses up your TPU quota while it is on. If you are done, stop the session."},
    {FOR(UNUSED), ON_COLAB, 0,
     "If you are done, end the session with Runtime > Disconnect and delete runtime, or: from google.colab import "
     "runtime; runtime.unassign()"},
    {FOR(UNUSED), SIGN_ALL_SEEN | ON_GKE, 0,
     "A node is billed until it goes. If the whole pool is done, delete the workload and scale down: gcloud container "
     "clusters resize CLUSTER --node-pool POOL --num-nodes 0 --location LOCATION"},
    {FOR(UNUSED), SIGN_ALL_SEEN | ON_SLICE, MANAGED,
     "A slice is billed until it is deleted, and cannot be stopped. If you are done, copy your files off it, then: "
     "gcloud compute tpus tpu-vm delete NAME --zone ZONE"},
    {FOR(UNUSED), SIGN_ALL_SEEN | ON_SLICE, MANAGED, "If it is a queued resource or Flex-start: " DELETE_REQUEST},
    {FOR(UNUSED), SIGN_ALL_SEEN | ON_SLICE, MANAGED, "If Compute Engine made it: " DELETE_GROUP},
    {FOR(UNUSED), SIGN_ALL_SEEN, MANAGED | ON_SLICE,
     "A TPU is billed whether or not it works. A stopped Spot VM cannot start again, so save its files. If you are "
     "done: gcloud compute tpus tpu-vm stop NAME --zone ZONE"},
    {FOR(UNUSED), SIGN_ALL_SEEN, MANAGED | ON_SLICE,
     "A slice cannot be stopped, only deleted, and that erases its disks. The same goes for a queued resource or "
     "Flex-start: " DELETE_REQUEST},
    {FOR(UNUSED), SIGN_ALL_SEEN, MANAGED | ON_SLICE | ON_TPU_API,
     "If Compute Engine made it, as one VM: gcloud compute instances stop NAME --zone ZONE"},
    {FOR(UNUSED), SIGN_ALL_SEEN, MANAGED | ON_SLICE | ON_TPU_API,
     "If it is in a managed instance group, whose disks this erases: " DELETE_GROUP},
};
const int REMEDY_COUNT = COUNT_OF(REMEDIES);
