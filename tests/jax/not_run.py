"""The advice that no test runs, by the reason.

Each is spelled in full, so that a change to it is checked anew. A variable that ends in = stands for any value.
"""

NOT_RUN = {
    "Only libtpu reads or writes it. Checked against the launchers of JAX, PyTorch/XLA and vLLM, and public jobs": [
        "LIBTPU_INIT_ARGS=--xla_tpu_scoped_vmem_limit_kib=65536",
        "TPU_PROCESS_ADDRESSES=local",
        "TPU_VISIBLE_CHIPS=",
        "TPU_CHIPS_PER_PROCESS_BOUNDS=",
        "TPU_PROCESS_BOUNDS=",
        "TPU_RUNTIME_METRICS_PORTS=",
        "/tmp/tpu_logs/tpu_driver.ERROR",
        "/tmp/tpu_logs",
    ],
    "It starts the TPU's back end, which can call the cloud's metadata server": [
        "JAX_PLATFORMS=tpu,cpu",
    ],
    "PyTorch and PyTorch/XLA are gigabytes to install. The names of PyTorch/XLA were checked against its source": [
        "torch_xla.launch(main)",
        "xr.use_spmd()",
        "xs.mark_sharding(tensor, mesh, spec)",
        "DataLoader(dataset, num_workers=16, persistent_workers=True)",
        "pl.MpDeviceLoader(loader, device)",
        ".item() and .cpu()",
        "aten:: ops",
        "PT_XLA_DEBUG_LEVEL=2",
        "XLA_HLO_DEBUG=1",
        "PJRT_DEVICE=TPU",
        "torch_xla's CheckpointManager",
        "manager.save_async(step, state_dict)",
        "torch_xla.distributed.fsdp.checkpoint_module(layer)",
        "import torch_xla.debug.profiler as xp; server = xp.start_server(9012)",
    ],
    "TorchTPU's back end needs a TPU. Checked against public code that uses it": [
        "dist.init_process_group(backend='tpu_dist')",
        "torch.compile(model, backend='tpu')",
        "torch.compile(model, backend='tpu', dynamic=False)",
    ],
    "TensorFlow's strategy needs a TPU": [
        "with tf.distribute.TPUStrategy(resolver).scope():",
        "tf.distribute.cluster_resolver.TPUClusterResolver(tpu='local')",
    ],
    "TensorFlow is over a gigabyte, and needs an older NumPy. Run by hand on a CPU, with TensorFlow 2.22": [
        "dataset.map(f, num_parallel_calls=tf.data.AUTOTUNE).prefetch(tf.data.AUTOTUNE)",
        "dataset.batch(size, drop_remainder=True)",
        "model.compile(..., steps_per_execution=32)",
        "checkpoint.save(path, options=tf.train.CheckpointOptions(enable_async=True))",
        "tf.profiler.experimental.server.start(9999)",
    ],
    "vLLM's TPU back end needs a TPU. Checked against the source of tpu-inference": [
        "--tensor-parallel-size CORES",
        "--tensor-parallel-size 8",
        "--tensor-parallel-size 4",
        "--tensor-parallel-size",
        "--max-num-seqs",
        "--max-num-batched-tokens",
        "--max-model-len",
        "--gpu-memory-utilization",
        "--kv-cache-dtype fp8",
        "SKIP_JAX_PRECOMPILE",
        "USE_JAX_PROFILER_SERVER=True",
    ],
    "It acts on Google Cloud, a cluster or Colab": [
        "gcloud compute tpus tpu-vm ssh NAME --zone ZONE --worker=N --command='tputop doctor'",
        "gcloud compute tpus tpu-vm stop NAME --zone ZONE",
        "gcloud compute tpus tpu-vm delete NAME --zone ZONE",
        "gcloud compute tpus queued-resources delete REQUEST --zone ZONE --force",
        "gcloud compute instances stop NAME --zone ZONE",
        "gcloud compute instance-groups managed delete GROUP --region REGION",
        "gcloud container clusters resize CLUSTER --node-pool POOL --num-nodes 0 --location LOCATION",
        "kubectl exec POD -- tputop doctor",
        "from google.colab import runtime; runtime.unassign()",
    ],
    "It is no advice, but a part of the script that starts tputop on a worker": [
        '"TPU_WORKER_HOSTNAMES=$TPU_WORKER_HOSTNAMES"',
    ],
    "The tests have no root": ["sudo tputop", "--sudo", "SYS_PTRACE"],
    "It takes a pod. The end-to-end tests log in to stand-in workers, and py-spy is in this environment": [
        "--tpu, --ssh or --kube",
        "pip install py-spy",
    ],
}
