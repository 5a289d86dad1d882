#include "job_logs.h"

#include "base/mem.h"

#include <math.h>
#include <stdlib.h>

#define MAXTEXT(clock, step, seconds, tflops, tokens, loss)                                                            \
    "I0302 10:00:" clock " 1402 metric_logger.py:226] completed step: " #step ", seconds: " #seconds                   \
    ", TFLOP/s/device: " #tflops ", Tokens/s/device: " #tokens ", total_weights: 4096, loss: " #loss                   \
    ", lm_loss: 9.9, perplexity: inf\n"
#define XLA(worker, epoch, step, loss, clock)                                                                          \
    "| Training Device=xla:0/" #worker " Epoch=" #epoch " Step=" #step " Loss=" #loss                                  \
    " Rate=640.00 GlobalRate=99.10 Time=" clock "\n"
#define KERAS3(count, times, figures)                                                                                  \
    "\b\b\b\r\033[1m" count "\033[0m \033[32m━━━━\033[0m\033[37m━\033[0m " times " - " figures
#define SB3(seconds, steps, loss)                                                                                      \
    "| time/ | |\n| time_elapsed | " #seconds " |\n| total_timesteps | " #steps                                        \
    " |\n| entropy_loss | -1.6 |\n| loss | " #loss " |\n----------\n"

// clang-format off
const JobLogCase JOB_LOGS[] = {
    {"MaxText",
     "Config param steps: 500\nConfig param eval_steps: 7\nConfig param z_loss: 0.5\nNum_devices: 8, shape (1, 8)\n"
     MAXTEXT("10.000000", 0, 31.0, 3.2, 130.0, 9.5) MAXTEXT("10.100000", 1, 0.1, 990.0, 40000.0, 9.4)
     MAXTEXT("12.000000", 2, 1.9, 52.0, 2100.0, 9.3) MAXTEXT("14.000000", 3, 2.0, 50.0, 2000.0, 9.2)
     MAXTEXT("16.000000", 4, 2.0, 50.0, 2000.0, 9.1)
     "W0302 10:00:16.100000 1402 x2num.py:13] NaN or Inf found in input tensor.\n"
     "I0302 10:00:17.000000 1402 metric_logger.py:240] Completed eval step: 30, seconds: 0.3, loss: 1.5\n"
     "I0302 10:00:18.000000 1402 metric_logger.py:249] Completed eval after train step 4, loss=1.1\n"
     MAXTEXT("28.000000", 5, 12.0, 8.3, 333.0, 9.0) MAXTEXT("30.000000", 6, 2.0, 50.0, 2000.0, 8.9),
     6, 500, 2, 8.9},
    {"MaxText, still warming up",
     MAXTEXT("10.000000", 700, 31.0, 3.2, 130.0, 9.5) MAXTEXT("10.000300", 701, 0.1, 990.0, 40000.0, 9.4),
     701, NAN, NAN, 9.4},
    {"MaxText's profiler",
     "completed step: 1, seconds: 9.0, TFLOP/s: 1.0, loss: 5.0\n"
     "completed profiler activation/deactivation step: 2, seconds: 77.0\n",
     2, NAN, NAN, 5},
    {"Tunix, with a bar cut at the terminal's edge",
     "Actor Training:   0%|   | 0/900 [00:00<?, ?step/s]I0401 18:00:00.000000 7 t.py:1] Train loop finished in: 9.5 seconds\n"
     "I0401 18:02:00.000000 7 t.py:2] Train step 1 training loss: 0.50  - training perplexity: 1.6\n"
     "\rActor Training:   0%| | 1/900 [02:00<9:00:00, 120.00s/step, actor_train_loss=0I0401 18:02:00.1 7 t.py:1] x\n"
     "I0401 18:02:30.000000 7 t.py:2] Train step 2 training loss: 0.40  - training perplexity: 1.5\n"
     "I0401 18:03:00.000000 7 t.py:2] Train step 3 training loss: 0.30  - training perplexity: 1.3\n"
     "I0401 18:03:01.000000 7 t.py:3] Train step 3 eval loss: 0.90 - eval perplexity: 2.4\n"
     "\rActor Training:   0%| | 3/900 [03:00<9:00:00, 77.00s/step, actor_train_loss=0I0401 18:03:01.1 7 t.py:1] x\n",
     3, 900, 30, 0.3},
    {"CLU",
     "I0325 14:00:00.000000 1 local.py:41] Setting work unit notes: 4.0 steps/s, 0.1% (240/90000), ETA: 6h4m\n"
     "I0325 14:00:00.100000 2 logging_writer.py:48] [240] steps_per_sec=4\n"
     "I0325 14:01:00.100000 2 logging_writer.py:48] [480] steps_per_sec=4\n"
     "I0325 14:01:05.000000 2 logging_writer.py:48] [500] train_accuracy=0.3, train_loss=3.7\n"
     "I0325 14:01:09.000000 2 logging_writer.py:48] [500] eval_accuracy=0.4, eval_loss=3.1\n",
     500, 90000, 0.25, 3.7},
    {"T5X",
     "I0101 10:00:00.000000 1 logging_writer.py:48] [1000] collection=train loss=2.1, timing/seconds=500, "
     "timing/steps_per_second=2, timing/target_tokens_per_second=8000\n"
     "I0101 10:00:05.000000 1 logging_writer.py:48] [1000] collection=training_eval/task loss=7.7\n"
     "I0101 10:00:10.000000 1 trainer.py:5] Training: step 1020\n",
     1020, NAN, 0.5, 2.1},
    {"big_vision",
     "I0101 10:00:00.000000 1 utils.py:1] \033[35m[50]\033[0m training_loss = 5.1\n"
     "I0101 10:00:00.000001 1 train.py:1] NOTE: Steps:50/9000 [0.6%]\n"
     "I0101 10:00:20.000000 1 utils.py:1] \033[35m[100]\033[0m img/sec/core = 410\n"
     "I0101 10:00:20.000001 1 utils.py:1] \033[35m[100]\033[0m training_loss = 4.9\n",
     100, 9000, 0.4, 4.9},
    {"AXLearn",
     "gpt_trainer process   0 step       -1] Training state size: 2.5 GiB\n"
     "gpt_trainer process   0 step      100] loss=3.3 aux={'loss': 9.0}\n"
     "gpt_trainer process   0 step      200] loss=3.1 aux={'loss': 9.0}\n"
     "gpt_trainer process   0 step      200] Average step time: 0.81 seconds\n",
     200, NAN, 0.81, 3.1},
    {"Levanter",
     "Progress on:train 1.25kit/50.0kit rate:2.4s/it remaining:32:30:00 elapsed:51:10 postfix:loss=2.9\n"
     "Progress on:eval 30it/80it rate:9.0it/s remaining:00:05 elapsed:00:03 postfix:loss=7.0\n",
     1250, 50000, 2.4, 2.9},
    {"torchprime",
     "Max step: 15\nEpoch: 0.01, step: 5, loss: 9.9, lr: 1e-04, trace time: 90.5 ms\n"
     "Epoch: 0.02, step: 6, loss: 9.8, lr: 1e-04, trace time: 90.1 ms\n"
     "Epoch: 0.03, step: 7, loss: 9.7, lr: 1e-04, trace time: 90.1 ms\n",
     7, 15, NAN, 9.7},
    {"torchtitan",
     "[rank0]:[titan] 2026-06-04 08:00:00,000 - root - INFO - step: 10  loss: 9.2  memory: 7.3GiB(28.7%)  tps: 375  tflops: 2.1\n"
     "[rank0]:[titan] 2026-06-04 08:00:12,000 - root - INFO - step: 20  loss: 8.7  memory: 7.3GiB(28.7%)  tps: 7,050  tflops: 41.5\n",
     20, NAN, 1.2, 8.7},
    {"PyTorch/XLA, with a slow worker and midnight",
     XLA(0, 1, 100, 0.9, "23:59:40") XLA(1, 1, 100, 0.9, "23:59:40") XLA(0, 1, 200, 0.8, "00:00:00")
     XLA(0, 1, 300, 0.7, "00:00:20") XLA(1, 1, 200, 0.8, "00:00:20"),
     300, NAN, 0.2, 0.7},
    {"PyTorch/XLA, in an epoch of unknown length",
     XLA(0, 1, 100, 0.9, "10:00:00") XLA(0, 1, 200, 0.8, "10:00:20") XLA(0, 2, 0, 0.7, "10:00:50"),
     NAN, NAN, 0.2, 0.7},
    {"a clock too coarse for the steps", XLA(0, 1, 20, 0.9, "10:00:00") XLA(0, 1, 40, 0.8, "10:00:01"), 40, NAN, NAN, 0.8},
    {"Transformers",
     "Map: 100%|####| 9000/9000 [00:30<00:00, 300.00 examples/s]\n100% 2/2 [00:00<00:00, 688.44it/s]\n"
     "\r  0% 0/1000 [00:00<?, ?it/s]\r 50% 500/1000 [04:10<04:10,  2.00it/s]\n{'loss': '1.4', 'epoch': '0.5'}\n"
     "\r100% 1000/1000 [08:20<00:00,  2.00it/s]\n{'loss': 1.2, 'learning_rate': 3e-05, 'epoch': 1.0}\n"
     "{'train_runtime': 501.2, 'train_samples_per_second': 63.8, 'train_loss': 1.9, 'epoch': 1.0}\n"
     "\r100% 1000/1000 [08:21<00:00,  1.99it/s]\n  train_loss = 1.9\n\r100% 7000/7000 [00:33<00:00, 212.12it/s]\n",
     1000, 1000, 0.5, 1.2},
    {"Flax scripts in a notebook",
     "Num Epochs = 3\nTraining...: 100% 900/900 [07:30<00:00,  2.00it/s]\nEpoch... (1/3 | Loss: 0.7, Learning Rate: 0.1)\n"
     "Evaluating...: 100% 15/15 [01:33<00:00,  6.24s/it]\nEpoch... (1/3 | Eval Loss: 0.4 | Eval F1: 76.4 |)\n"
     "Training...: 100% 900/900 [07:30<00:00,  2.00it/s]\nEpoch... (2/3 | Loss: 0.6, Learning Rate: 0.1)\n"
     "Epoch... (2/3 | Eval Loss: 0.3 |):  67% 2/3 [18:00<09:00, 540.00s/it]\n",
     1800, 2700, 0.5, 0.6},
    {"Lightning",
     "\rEpoch 3:  25%|##  | 20/80 [00:10<00:30,  2.00it/s, v_num=1, train_loss=0.5, val_loss=0.9]"
     "\rValidation DataLoader 0:  50%|## | 5/10 [00:01<00:01,  5.00it/s]\033[A\n",
     260, NAN, 0.5, 0.5},
    {"Keras 2, then evaluate()",
     "Epoch 1/4\n117/117 [=====] - 9s 12ms/step - loss: 0.18 - val_loss: 0.9\n"
     "Epoch 00002: LearningRateScheduler reducing learning rate to 0.007.\n"
     "Epoch 2/4\n117/117 [=====] - 1s 12ms/step - loss: 0.09\n20/20 [=====] - 0s 2ms/step - loss: 0.5\n",
     234, 468, 0.012, 0.09},
    {"Keras with verbose=2", "Epoch 3/20\n500/500 - 200s - loss: 1.7 - val_loss: 1.1\n", 1500, 10000, 0.4, 1.7},
    {"Keras 3, with a date glued on",
     "Epoch 1/2\n" KERAS3("40/80", "\033[1m2s\033[0m 50ms/step", "loss: 0.6")
     KERAS3("41/80", "\033[1m2s\033[0m 50ms/step", "loss: 0.47262024-04-08 16:07:00.1: W x.cc:1] y\n"),
     41, 160, 0.05, 0.4726},
    {"Keras with steps of over a second", "Epoch 1/1\n50/50 [====] - 80s 2s/step - loss: 0.3\n", 50, 50, 1.6, 0.3},
    {"TPUEstimator",
     "INFO:tensorflow:loss = 1.3, step = 600\nINFO:tensorflow:loss = 1.2, step = 700 (20.0 sec)\n"
     "INFO:tensorflow:global_step/sec: 5\nINFO:tensorflow:examples/sec: 5120\nINFO:tensorflow:Loss for final step: 1.2.\n",
     700, NAN, 0.2, 1.2},
    {"tqdm, whose rate lags after the compilation",
     "\r  0%| | 0/50 [00:00<?, ?it/s]\r  2%| | 1/50 [01:40<1:21:40, 100.00s/it]\r  4%| | 2/50 [01:50<38:00, 47.00s/it]"
     "\r  6%| | 3/50 [02:00<23:00, 30.00s/it]\r  8%| | 4/50 [02:10<17:00, 22.00s/it]\n",
     4, 50, 10, NAN},
    {"bars that are not the training's",
     "Downloading: 100%|##| 1.2G/1.2G [00:09<00:00, 130MB/s]\n"
     "Loading safetensors checkpoint shards: 100% Completed | 4/4 [00:12<00:00,  3.00s/it]\n"
     "Generating train split: 100% 500/500 [00:01<00:00, 430.89 examples/s]\nFetching 9 files: 100% 9/9 [00:06<00:00, 1.4it/s]\n",
     NAN, NAN, NAN, NAN},
    {"a step's time with its unit",
     "[step 17/20] loss=11.9 step_time=5700ms throughput=45000 tok/s\n[step 18/20] loss=11.8 step_time=5700ms\n"
     "[step 19/20] loss=11.7 step_time=5700ms\navg throughput : 45938 tok/s\n",
     19, 20, 5.7, 11.7},
    {"a time that covers the interval",
     "Step 200, Loss: 4.5, Elapsed Time: 90 seconds\nStep 400, Loss: 3.5, Elapsed Time: 50 seconds\n"
     "Step 600, Loss: 2.5, Elapsed Time: 50 seconds\n",
     600, NAN, 0.25, 2.5},
    {"a time that covers the run",
     "Step 200, Loss: 4.5, Elapsed Time: 90 seconds\nStep 400, Loss: 3.5, Elapsed Time: 140 seconds\n"
     "Step 600, Loss: 2.5, Elapsed Time: 190 seconds\n",
     600, NAN, 0.25, 2.5},
    {"a time that could be a step's or the interval's",
     "step 10 loss 4.5 time 9.0\nstep 20 loss 3.5 time 2.0\nstep 30 loss 2.5 time 2.0\n", 30, NAN, NAN, 2.5},
    {"a time that is a timedelta",
     "step_i: 100 loss 4.5 time 0:01:00.5\nstep_i: 200 loss 3.5 time 0:01:30.9\nstep_i: 300 loss 2.5 time 0:02:01.3\n",
     300, NAN, 0.304, 2.5},
    {"a time that is a date",
     "step: 4  |  time: 2026-08-20 14:01:13.800000  |  loss: 6.5\n"
     "step: 9  |  time: 2026-08-20 14:01:15.300000  |  loss: 6.4\nstep: 19  |  time: 2026-08-20 14:01:18.300000  |  loss: 6.3\n",
     19, NAN, 0.3, 6.3},
    {"nanoGPT",
     "step 0: train loss 4.2, val loss 4.3\niter 0: loss 4.2, time 9000.00ms, mfu -100.00%\n"
     "iter 10: loss 3.1, time 120.00ms, mfu 3.10%\niter 20: loss 2.7, time 120.00ms, mfu 3.10%\n",
     20, NAN, 0.12, 2.7},
    {"steps within epochs",
     "Epoch [1/5], Step [500/600], Loss: 0.5\n"
     "Epoch [1/5], Step [600/600], Loss: 0.4\nEpoch [2/5], Step [100/600], Loss: 0.3\nTest set: Average loss: 0.9\n",
     700, 3000, NAN, 0.3},
    {"steps across epochs",
     "Epoch 1/4 step 200/1000 loss tensor(0.5, device='xla:0')\n"
     "Epoch 1/4 step 250/1000 loss tensor(0.4, device='xla:0')\nEpoch 2/4 step 300/1000 loss tensor(0.3, device='xla:0')\n",
     300, 1000, NAN, 0.3},
    {"a count of examples",
     "Train Epoch: 1 [0/60416 (0%)]\tLoss: 2.4\tSamples/sec: 149.7\n"
     "Train Epoch: 1 [256/60416 (0%)]\tLoss: 2.4\tSamples/sec: 149.7\n"
     "Train Epoch: 1 [512/60416 (1%)]\tLoss: 2.3\tSamples/sec: 149.7\n", NAN, NAN, NAN, 2.3},
    {"several losses, none of them the whole",
     "step 3/9 d_loss: 0.7 g_loss: 2.1\n"
     "step 4/9 d_loss: 0.7 g_loss: 2.1\n"
     "step 5/9 d_loss: 0.7 g_loss: 2.1\n", 5, 9, NAN, NAN},
    {"Trax",
     "Step     10: Ran 10 train steps in 90.00 secs\nStep     20: Ran 10 train steps in 5.00 secs\n"
     "Step     20: train CrossEntropyLoss |  1.5\nStep     20: eval  CrossEntropyLoss |  1.9\n",
     20, NAN, 0.5, 1.5},
    {"a second run in the same file",
     "step 0 loss 9.0 step_time 9s\nstep 10 loss 8.0 step_time 2s\nstep 20 loss 7.0 step_time 2s\n"
     "step 30 loss 6.0 step_time 2s\nstep 40 loss 5.0 step_time 2s\n"
     "step 0 loss 9.5 step_time 9s\nstep 10 loss 8.5 step_time 1s\n",
     10, NAN, 1, 8.5},
    {"settings and prose",
     "warmup_steps: 100\nloss_scale: 128.0\nloss = 0.0\nSaving checkpoint at step 90\nbest loss: 0.2\nStep 1/5 : FROM debian\n",
     NAN, NAN, NAN, NAN},
    {"Docker",
     "{\"log\":\"step 0 loss 2.6\\n\",\"stream\":\"stdout\",\"time\":\"2026-01-02T03:04:01.000000000Z\"}\n"
     "{\"log\":\"step 10 loss 2.5\\n\",\"stream\":\"stdout\",\"time\":\"2026-01-02T03:04:05.000000000Z\"}\n"
     "{\"log\":\"\\u001b[32mstep 20\\u001b[0m loss 2.4\\n\",\"stream\":\"stdout\",\"time\":\"2026-01-02T03:04:09.000000000Z\"}\n",
     20, NAN, 0.4, 2.4},
    {"containerd",
     "2026-01-02T03:04:01.000000000Z stdout F step 0 loss 2.6\n"
     "2026-01-02T03:04:05.000000000Z stdout F step 10 loss 2.5\n2026-01-02T03:04:09.000000000Z stdout F step 20 loss 2.4\n",
     20, NAN, 0.4, 2.4},
    {"Ray", "\033[36m(Worker pid=77, ip=10.0.0.2)\033[0m  40%|## | 40/100 [00:20<00:30,  2.00it/s]\n", 40, 100, 0.5, NAN},
    {"a notebook's source", "      \"Epoch 1/2\\n\",\n      \"\\r30/30 [====] - 3s 100ms/step - loss: 0.25\\n\"\n", 30, 60, 0.1, 0.25},
    {"a loss before the word train",
     "Epoch 1 | iter 4 step 1 | loss train: 3.4, val: n/a | iter time: 45.00 ms\n"
     "Epoch 1 | iter 8 step 2 | loss train: 3.5, val: n/a | iter time: 45.00 ms\n"
     "Epoch 1 | iter 12 step 3 | loss train: 3.6, val: n/a | iter time: 45.00 ms\n"
     "Epoch 1 | iter 16 step 4 | loss train: 3.7, val: n/a | iter time: 45.00 ms\n",
     4, NAN, NAN, 3.7},
    {"a loss after its step",
     "Training loss (for one batch) at step 0: 2.6\n"
     "Training loss (for one batch) at step 100: 2.6\n"
     "Training loss (for one batch) at step 200: 2.5\n"
     "Validation loss at step 200: 9.5\n",
     200, NAN, NAN, 2.5},
    {"NumPy's scalars",
     "{'step': np.int64(10), 'loss': np.float64(2.6)}\n"
     "{'step': np.int64(11), 'loss': np.float64(2.6)}\n"
     "{'step': np.int64(12), 'loss': np.float64(2.5)}\n",
     12, NAN, NAN, 2.5},
    {"counts with underscores",
     "Step 10_000/100_000 - Loss: 2.6\n"
     "Step 11_000/100_000 - Loss: 2.6\n"
     "Step 12_000/100_000 - Loss: 2.5\n",
     12000, 100000, NAN, 2.5},
    {"counts in thousands",
     "step:600 loss:2.7\n"
     "step:800 loss:2.6\n"
     "step:1K/100K loss:2.5\n",
     1000, 100000, NAN, 2.5},
    {"a unit in brackets after the value",
     "step 1 loss 2.5 step_time=600.0 (ms)\n"
     "step 2 loss 2.5 step_time=600.0 (ms)\n"
     "step 3 loss 2.5 step_time=600.0 (ms)\n",
     3, NAN, 0.6, 2.5},
    {"a unit in square brackets",
     "step 1 loss 2.5 step_time[ms]=600.0\n"
     "step 2 loss 2.5 step_time[ms]=600.0\n"
     "step 3 loss 2.5 step_time[ms]=600.0\n",
     3, NAN, 0.6, 2.5},
    {"seconds for many steps",
     "step 0 loss 2.7 (9.0 sec/100 steps)\n"
     "step 100 loss 2.6 (70.0 sec/100 steps)\n"
     "step 200 loss 2.5 (60.0 sec/100 steps)\n",
     200, NAN, 0.6, 2.5},
    {"many steps in the key",
     "step 0 loss 2.7 time/100it: 9.0s\n"
     "step 100 loss 2.6 time/100it: 70.0s\n"
     "step 200 loss 2.5 time/100it: 60.0s\n",
     200, NAN, 0.6, 2.5},
    {"a dt that the stamps show to be the interval's",
     "2026-03-01 10:01:00 step 100 loss 2.5 dt 60.0s\n"
     "2026-03-01 10:02:00 step 200 loss 2.5 dt 60.0s\n"
     "2026-03-01 10:03:00 step 300 loss 2.5 dt 60.0s\n",
     300, NAN, 0.6, 2.5},
    {"the times of a step's parts",
     "step: 1, loss: 2.5, optimizer step time: 0.05s, step time: 0.5s\n"
     "step: 2, loss: 2.5, optimizer step time: 0.05s, step time: 0.5s\n"
     "step: 3, loss: 2.5, optimizer step time: 0.05s, step time: 0.5s\n",
     3, NAN, 0.5, 2.5},
    {"two lines, which prove nothing yet", "step 10 loss 2.6\nstep 20 loss 2.5\n", NAN, NAN, NAN, NAN},
    {"numbers under a later heading",
     "step loss\n10 2.7\n20 2.6\n30 2.5\nConfusion matrix:\n950 12\n",
     30, NAN, NAN, 2.5},
    {"Keras counting examples, with its next heading glued on",
     "Train on 900 samples\nEpoch 1/2\n896/900 [===>.] - ETA: 0s - loss: 0.5Epoch 2/2\n896/900 [===>.] - ETA: 0s - loss: 0.4\n",
     NAN, NAN, NAN, 0.4},
    {"a bar of no length, with no label or loss", "1250it [16:09,  1.29it/s]\n", NAN, NAN, NAN, NAN},
    {"settings alone",
     "Namespace(steps=1000, z_loss=0.0001, lr=0.1)\n",
     NAN, NAN, NAN, NAN},
    {"settings that look like a step",
     "run: steps=1000, loss=0.1\n"
     "step=1 loss=2.5\n"
     "step=2 loss=2.5\n"
     "step=3 loss=2.5\n"
     "step=4 loss=2.5\n",
     4, NAN, NAN, 2.5},
    {"a test's loss under a heading",
     "loss: 0.31  [100/60000]\n"
     "loss: 0.32  [200/60000]\n"
     "loss: 0.33  [300/60000]\n"
     "Test Error:\n"
     " Accuracy: 45.0%, Avg loss: 2.15\n",
     NAN, NAN, NAN, 0.33},
    {"losses that are all parts",
     "step 0 d_loss: 0.8 g_loss: 2.0\n"
     "step 10 d_loss: 0.7 g_loss: 1.9\n"
     "step 20 d_loss: 0.6 g_loss: 1.8\n",
     20, NAN, NAN, NAN},
    {"a step within a late epoch",
     "[Epoch 65, iter: 500] loss: 0.7\n"
     "[Epoch 65, iter: 600] loss: 0.6\n"
     "[Epoch 65, iter: 700] loss: 0.5\n",
     NAN, NAN, NAN, 0.5},
    {"MetricLogger",
     "Epoch: [0]  [  10/1251]  eta: 1:10:40  loss: 2.5 (2.7)  time: 3.2000  data: 0.0003  max mem: 5820\n"
     "Epoch: [0]  [  20/1251]  eta: 1:10:40  loss: 2.5 (2.7)  time: 3.2000  data: 0.0003  max mem: 5820\n",
     20, NAN, 3.2, 2.5},
    {"TPUEstimator with no loss",
     "INFO:tensorflow:global_step/sec: 4\n"
     "INFO:tensorflow:examples/sec: 128\n"
     "INFO:tensorflow:global_step/sec: 4\n"
     "INFO:tensorflow:examples/sec: 128\n"
     "INFO:tensorflow:global_step/sec: 4\n"
     "INFO:tensorflow:examples/sec: 128\n"
     "INFO:tensorflow:global_step/sec: 4\n"
     "INFO:tensorflow:examples/sec: 128\n",
     NAN, NAN, 0.25, NAN},
    {"a bar that runs ahead of the lines",
     "104it [00:05, 21.00it/s]| epoch 1 | 100/ 750 batches | loss 2.5\n"
     "204it [00:10, 20.00it/s]| epoch 1 | 200/ 750 batches | loss 2.5\n"
     "304it [00:15, 20.00it/s]| epoch 1 | 300/ 750 batches | loss 2.5\n"
     "404it [00:20, 20.00it/s]| epoch 1 | 400/ 750 batches | loss 2.5\n"
     "504it [00:25, 20.00it/s]| epoch 1 | 500/ 750 batches | loss 2.5\n",
     500, NAN, 0.05, 2.5},
    {"spaces that do not break",
     "step\u00a010\u00a0loss\u00a02.6\n"
     "step\u00a011\u00a0loss\u00a02.6\n"
     "step\u00a012\u00a0loss\u00a02.5\n", 12, NAN, NAN, 2.5},
    {"Lightning before 2.0, with validation on its bar",
     "Epoch 0:  50%|# | 60/120 [00:30<00:30,  2.00it/s, loss=0.9, v_num=1]\n"
     "Epoch 0: 100%|##| 120/120 [00:55<00:00,  2.18it/s, loss=0.8, v_num=1]\n"
     "Epoch 1:  50%|# | 60/120 [00:30<00:30,  2.00it/s, loss=0.7, v_num=1]\n",
     NAN, NAN, NAN, 0.7},
    {"a bar for training and its twin for evaluation",
     "  0%|  | 0/7 [00:00<?, ?it/s]\n"
     "100%|##| 7/7 [00:07<00:00,  1.00it/s]\n"
     "  0%|  | 0/7 [00:00<?, ?it/s]\n"
     "100%|##| 7/7 [00:02<00:00,  3.50it/s]\n"
     "epoch=0: train_epoch_loss=tensor(0.9) eval_epoch_loss=tensor(1.5)\n"
     "  0%|  | 0/7 [00:00<?, ?it/s]\n"
     "100%|##| 7/7 [00:07<00:00,  1.00it/s]\n"
     "  0%|  | 0/7 [00:00<?, ?it/s]\n"
     "100%|##| 7/7 [00:02<00:00,  3.50it/s]\n"
     "epoch=1: train_epoch_loss=tensor(0.8) eval_epoch_loss=tensor(1.5)\n"
     "  0%|  | 0/7 [00:00<?, ?it/s]\n"
     "100%|##| 7/7 [00:07<00:00,  1.00it/s]\n"
     "  0%|  | 0/7 [00:00<?, ?it/s]\n"
     "100%|##| 7/7 [00:02<00:00,  3.50it/s]\n"
     "epoch=2: train_epoch_loss=tensor(0.7) eval_epoch_loss=tensor(1.5)\n",
     NAN, NAN, NAN, 0.7},
    {"fairseq",
     "INFO | fairseq_cli.train | {'optimization': {'max_epoch': 0, 'max_update': 4000}}\n"
     "INFO | train_inner | epoch 001:    100 / 250 loss=9.5, wps=9000, ups=2.5, num_updates=100\n"
     "INFO | train_inner | epoch 001:    200 / 250 loss=8.5, wps=9000, ups=2.5, num_updates=200\n"
     "INFO | train | epoch 001 | loss 9.1 | ups 2.4 | num_updates 250 | lr 0.0001\n",
     250, 4000, 0.4, 8.5},
    {"a bare count of examples",
     "[640/60000] loss: 2.5\n"
     "[1280/60000] loss: 2.4\n"
     "[1920/60000] loss: 2.3\n",
     NAN, NAN, NAN, 2.3},
    {"a bar of examples",
     "Train:  5%|# | 64/1280 [00:01<00:19, 64.00it/s, loss=1.6]\n"
     "Train: 10%|# | 128/1280 [00:02<00:18, 64.00it/s, loss=1.5]\n"
     "Train: 15%|# | 192/1280 [00:03<00:17, 64.00it/s, loss=1.4]\n",
     NAN, NAN, NAN, 1.4},
    {"a loss of the run before",
     "step 10 loss 2.5\n"
     "step 20 loss 2.4\n"
     "step 30 loss 2.3\n"
     "step 40 loss 2.2\n"
     "completed step: 1, seconds: 1.0\n",
     1, NAN, NAN, NAN},
    {"an inner bar that is wiped before its last step",
     "Epochs:   0%|  | 0/2 [00:00<?, ?it/s]\n"
     "Train:   0%|  | 0/190 [00:00<?, ?it/s]\n"
     "Train:  99%|##| 189/190 [00:18<00:00, 10.00it/s]\n"
     "Epochs:  50%|# | 1/2 [00:19<00:19, 19.00s/it]\n"
     "Train:   0%|  | 0/190 [00:00<?, ?it/s]\n"
     "Train:  99%|##| 189/190 [00:18<00:00, 10.00it/s]\n"
     "Epochs: 100%|##| 2/2 [00:38<00:00, 19.00s/it]\n",
     380, 380, 0.1, NAN},
    {"a table with blank cells",
     "Step   Train loss   Val loss\n"
     "100    2.5          2.6\n"
     "200    2.4\n"
     "300    2.3\n"
     "400                 2.2\n",
     300, NAN, NAN, 2.3},
    {"Stable-Baselines3", SB3(20, 2000, 0.1) SB3(40, 4000, 0.2) SB3(60, 6000, 0.3), 6000, NAN, 0.01, 0.3},
    {"a step that another writer's date cuts short",
     "loss 2.5 step 10\nloss 2.4 step 20\nloss 2.3 step 30\nloss 2.2 step 42026-03-02 10:00:00 slow\n0\n", 30, NAN, NAN, 2.3},
    {"a loss that another writer's line cuts short",
     "completed step: 1, seconds: 1.0, loss: 12.5\ncompleted step: 2, seconds: 1.0, loss: 1W0302 10:00:49.5 1 x.cc:9] slow\n2.4\n",
     2, NAN, NAN, 12.5},
    {"a cross entropy with no digit before its point",
     "step 1 xent .35\n"
     "step 2 xent .30\n"
     "step 3 xent .25\n",
     3, NAN, NAN, 0.25},
    {"batches under an epoch's heading",
     "Epoch 1/2\n"
     "Batch 10/50\n"
     "Batch 20/50\n"
     "Batch 30/50\n"
     "Epoch 2/2\n"
     "Batch 10/50\n",
     60, 100, NAN, NAN},
    {"a stamp on the line before",
     "2026-03-02 10:00:10 | INFO | \n"
     "step 10 loss 2.5\n"
     "2026-03-02 10:00:20 | INFO | \n"
     "step 20 loss 2.5\n"
     "2026-03-02 10:00:30 | INFO | \n"
     "step 30 loss 2.5\n",
     30, NAN, 1, 2.5},
    {"a run that resumes further on",
     "2026-03-02 10:00:00 step 10 loss 2.5\n"
     "2026-03-02 10:00:20 step 20 loss 2.5\n"
     "2026-03-02 10:00:40 step 30 loss 2.5\n"
     "2026-03-02 10:03:00 step 9010 loss 1.5\n",
     9010, NAN, 2, 1.5},
    {"dates with the day first",
     "30/03/2026 23:59:20 step 10 loss 2.5\n"
     "30/03/2026 23:59:40 step 20 loss 2.5\n"
     "31/03/2026 00:00:00 step 30 loss 2.5\n",
     30, NAN, 2, 2.5},
    {"a clock of twelve hours",
     "03/02/2026 11:00:00 AM step 100 loss 2.5\n"
     "03/02/2026 12:00:00 PM step 200 loss 2.5\n"
     "03/02/2026 01:00:00 PM step 300 loss 2.5\n"
     "03/02/2026 02:00:00 PM step 400 loss 2.5\n",
     400, NAN, 36, 2.5},
    {"a resumed run whose epochs may count from 0",
     "Epoch: [35/52] Iter:[10/495], Loss: 1.5\n"
     "Epoch: [35/52] Iter:[20/495], Loss: 1.4\n"
     "Epoch: [35/52] Iter:[30/495], Loss: 1.3\n"
     "Epoch: [36/52] Iter:[10/495], Loss: 1.2\n",
     NAN, 25740, NAN, 1.2},
    {"a second run with a total of its own",
     "max_steps = 900\n"
     "step 10 loss 2.5\n"
     "step 20 loss 2.4\n"
     "step 30 loss 2.3\n"
     "step 40 loss 2.2\n"
     "max_steps = 500\n"
     "step 10 loss 2.5\n",
     10, 500, NAN, 2.5},
    {"a second program with no number of epochs",
     "Epoch: [0/100]  [  10/50]  eta: 1:10:40  loss: 2.5 (2.7)  time: 3.2000\n"
     "Epoch: [9/100]  [  40/50]  eta: 1:10:40  loss: 2.5 (2.7)  time: 3.2000\n"
     "Epoch: [0]  [  10/80]  eta: 1:10:40  loss: 1.5 (2.7)  time: 3.2000\n",
     10, NAN, NAN, 1.5},
    {"a step time that the line's own rate contradicts",
     "step 1 loss 2.5 step_time=3ms 2.0 it/s\n"
     "step 2 loss 2.5 step_time=3ms 2.0 it/s\n"
     "step 3 loss 2.5 step_time=3ms 2.0 it/s\n"
     "step 4 loss 2.5 step_time=3ms 2.0 it/s\n",
     4, NAN, NAN, 2.5},
    {"a Trainer that logs no loss",
     "100%|##| 8/8 [00:09<00:00,  1.17s/it]\n"
     "{'train_runtime': 9.36, 'train_samples_per_second': 0.855, 'train_steps_per_second': 0.855, 'train_loss': 1.5}\n",
     8, 8, 1.169591, NAN},
    {"tqdm-loggable with no label",
     "Step 0: loss=0.5\n"
     "[I] Progress on: 50.0it/30.0kit rate:1.1s/it remaining:9:10:27 elapsed:00:55 postfix:-\n"
     "Step 100: loss=0.4\n"
     "Step 200: loss=0.3\n"
     "[I] Progress on: 210it/30.0kit rate:1.1s/it remaining:9:07:27 elapsed:03:51 postfix:-\n",
     210, 30000, 1.1, 0.3},
    {"an evaluation in the training's words, with no heading",
     "Epoch 2/4\n"
     "step 20/60 - loss: 0.5\n"
     "step 40/60 - loss: 0.4\n"
     "step 60/60 - loss: 0.3\n"
     "Epoch 3/4\n"
     "step 20/60 - loss: 0.3\n"
     "step 40/60 - loss: 0.3\n"
     "step 60/60 - loss: 0.2\n"
     "step 4/12 - loss: 0.9\n"
     "step 8/12 - loss: 0.9\n"
     "step 12/12 - loss: 0.9\n",
     180, 240, NAN, 0.2},
    {"an epoch's second loss, under a heading",
     "epoch: 0, loss is: 0.5\n"
     "testing in eval mode\n"
     "epoch: 0, loss is: 0.9\n"
     "epoch: 1, loss is: 0.4\n"
     "testing in eval mode\n"
     "epoch: 1, loss is: 0.9\n"
     "epoch: 2, loss is: 0.3\n"
     "testing in eval mode\n"
     "epoch: 2, loss is: 0.9\n",
     NAN, NAN, NAN, 0.3},
    {"the slow first step of each epoch",
     "epoch:1 step:0 loss: 2.5 batch_cost: 6.0 sec\n"
     "epoch:1 step:100 loss: 2.5 batch_cost: 1.5 sec\n"
     "epoch:2 step:0 loss: 2.5 batch_cost: 6.0 sec\n"
     "epoch:2 step:100 loss: 2.5 batch_cost: 1.5 sec\n"
     "epoch:3 step:0 loss: 2.5 batch_cost: 6.0 sec\n"
     "epoch:3 step:100 loss: 2.5 batch_cost: 1.5 sec\n"
     "epoch:4 step:0 loss: 2.5 batch_cost: 6.0 sec\n"
     "epoch:4 step:100 loss: 2.5 batch_cost: 1.5 sec\n",
     NAN, NAN, 1.5, 2.5},
    {"Keras's time left, early in a short epoch",
     "Epoch 1/1\n"
     "13/285 [>....] - ETA: 11s - loss: 3.9\n"
     "90/285 [=>...] - ETA: 4s - loss: 3.5\n",
     90, 285, NAN, 3.5},
    {"a second run with one line an epoch",
     "Epoch: [0][300/320] Loss [ 0.5]\n"
     "Epoch: [1][300/320] Loss [ 0.5]\n"
     "Epoch: [2][300/320] Loss [ 0.5]\n"
     "Epoch: [8][300/320] Loss [ 0.5]\n"
     "Epoch: [9][300/320] Loss [ 0.5]\n"
     "Epoch: [0][300/320] Loss [ 0.5]\n"
     "Epoch: [1][300/320] Loss [ 0.5]\n"
     "Epoch: [2][300/320] Loss [ 0.5]\n"
     "Epoch: [3][300/320] Loss [ 0.5]\n",
     1260, NAN, NAN, 0.5},
    {"Keras counting examples, then evaluate()",
     "Train on 800 samples, validate on 90 samples\n"
     "Epoch 1/1\n"
     "800/800 [====] - 4s 537us/step - loss: 0.5\n"
     "90/90 [====] - 0s 342us/step\n",
     NAN, NAN, NAN, 0.5},
    {"a bar whose label names a later epoch in mid-round",
     "Epoch 0:  10%| | 5/50 [00:05<00:45,  1.00it/s]\n"
     "Epoch 19: 100%| | 50/50 [00:50<00:00,  1.00it/s]\n"
     "Epoch 20:  10%| | 5/50 [00:05<00:45,  1.00it/s]\n",
     1005, NAN, 1, NAN},
    {"two bars with no label that take turns",
     "  0%| | 0/10 [00:00<?, ?it/s]\n"
     "100%| | 10/10 [00:10<00:00,  1.00it/s]\n"
     "  0%| | 0/300 [00:00<?, ?it/s]\n"
     "100%| | 300/300 [00:30<00:00, 10.00it/s]\n"
     "epoch 0 | train_loss: 2.5\n"
     "  0%| | 0/10 [00:00<?, ?it/s]\n"
     "100%| | 10/10 [00:10<00:00,  1.00it/s]\n"
     "  0%| | 0/300 [00:00<?, ?it/s]\n"
     "100%| | 300/300 [00:30<00:00, 10.00it/s]\n"
     "epoch 1 | train_loss: 2.5\n"
     "  0%| | 0/10 [00:00<?, ?it/s]\n"
     "100%| | 10/10 [00:10<00:00,  1.00it/s]\n"
     "  0%| | 0/300 [00:00<?, ?it/s]\n"
     "100%| | 300/300 [00:30<00:00, 10.00it/s]\n"
     "epoch 2 | train_loss: 2.5\n",
     NAN, NAN, NAN, 2.5},
    {"a bar of epochs with no label",
     "  0%| | 0/300 [00:00<?, ?it/s]\n"
     "  1%| | 1/300 [00:30<2:29:30, 30.00s/it]\n"
     "  1%| | 2/300 [01:00<2:29:00, 30.00s/it]\n"
     "  1%| | 3/300 [01:30<2:28:30, 30.00s/it]\n"
     "  1%| | 4/300 [02:00<2:28:00, 30.00s/it]\n"
     "epoch: 1, loss: 0.9\n"
     "epoch: 2, loss: 0.8\n"
     "epoch: 3, loss: 0.7\n",
     NAN, NAN, NAN, 0.7},
    {"a later run that logs only its evaluations",
     "Iter: 100 | Train Loss: 2.5 | Dev Loss: 2.6\n"
     "Iter: 200 | Train Loss: 2.4 | Dev Loss: 2.5\n"
     "Iter: 300 | Train Loss: 2.3 | Dev Loss: 2.4\n"
     "Iter: 0 | Dev Loss: 3.6\n"
     "Iter: 50 | Dev Loss: 3.5\n"
     "Iter: 100 | Dev Loss: 3.4\n",
     NAN, NAN, NAN, NAN},
    {"a closing test, which counts its own batches",
     "step 100 loss 2.5\n"
     "step 200 loss 2.4\n"
     "step 300 loss 2.3\n"
     "Test: batch 1/3 loss 3.6\n"
     "Test: batch 2/3 loss 3.5\n"
     "Test: batch 3/3 loss 3.4\n",
     300, NAN, NAN, 2.3},
    {"a loop that logs only its evaluations",
     "step:125/3000 val_loss:4.5 train_time:50.0s\n"
     "step:250/3000 val_loss:4.1 train_time:100.0s\n"
     "step:375/3000 val_loss:3.9 train_time:150.0s\n",
     375, 3000, 0.4, NAN},
    {"a loss under another name, after the plain one",
     "INFO:absl:[100] global_step=100, loss=1.5\n"
     "INFO:absl:[130] global_step=130, test/ctc_loss=0.3, train/ctc_loss=0.2\n",
     130, NAN, NAN, 1.5},
    {"whole seconds, with a stop before ten have passed",
     "step 0 loss 2.5 time 1\n"
     "step 10 loss 2.5 time 2\n"
     "step 20 loss 2.5 time 3\n"
     "step 30 loss 2.5 time 4\n"
     "step 40 loss 2.5 time 5\n"
     "step 50 loss 2.5 time 46\n"
     "step 60 loss 2.5 time 47\n"
     "step 70 loss 2.5 time 48\n"
     "step 80 loss 2.5 time 49\n"
     "step 90 loss 2.5 time 50\n"
     "step 100 loss 2.5 time 91\n"
     "step 110 loss 2.5 time 92\n"
     "step 120 loss 2.5 time 93\n"
     "step 130 loss 2.5 time 94\n"
     "step 140 loss 2.5 time 95\n"
     "step 150 loss 2.5 time 136\n",
     150, NAN, NAN, 2.5},
    {"a Trainer with no bar",
     "{'loss': '3.365', 'learning_rate': '3e-05', 'epoch': '0.8333'}\n"
     "{'train_runtime': '15.14', 'train_samples_per_second': '26.42', 'train_steps_per_second': '6.606'}\n",
     NAN, 100, 0.151378, 3.365},
    {"only the last frames of a bar with no length",
     "Epoch: 0 Loss: 3.5: : 50it [00:25, 2.00it/s]\n"
     "Epoch: 1 Loss: 3.4: : 50it [00:25, 2.00it/s]\n"
     "Epoch: 2 Loss: 3.3: : 50it [00:25, 2.00it/s]\n",
     150, NAN, 0.5, 3.3},
    {"two training losses",
     "step: 10/90, GEN Train loss: 25.3, ENC Train loss: 1.8\n"
     "step: 20/90, GEN Train loss: 25.2, ENC Train loss: 1.7\n"
     "step: 30/90, GEN Train loss: 25.1, ENC Train loss: 1.6\n",
     30, 90, NAN, NAN},
    {"an evaluation's bar, beside lines that count examples",
     "Epoch 1[1600/5011]: loss:0.4\n"
     "Epoch 1[3200/5011]: loss:0.3\n"
     "Epoch 1[4800/5011]: loss:0.2\n"
     "100%|##| 310/310 [00:31<00:00, 10.00it/s]\n"
     "Epoch 2[1600/5011]: loss:0.4\n"
     "Epoch 2[3200/5011]: loss:0.3\n"
     "Epoch 2[4800/5011]: loss:0.2\n"
     "100%|##| 310/310 [00:31<00:00, 10.00it/s]\n"
     "Epoch 3[1600/5011]: loss:0.4\n"
     "Epoch 3[3200/5011]: loss:0.3\n"
     "Epoch 3[4800/5011]: loss:0.2\n"
     "100%|##| 310/310 [00:31<00:00, 10.00it/s]\n",
     NAN, NAN, NAN, 0.2},
    {"a first step's time, once an epoch",
     "Epoch[0] - Iter: [0/13] Time 4.000 Loss 2.5\n"
     "Epoch[1] - Iter: [0/13] Time 4.200 Loss 2.5\n"
     "Epoch[2] - Iter: [0/13] Time 4.400 Loss 2.5\n"
     "Epoch[3] - Iter: [0/13] Time 4.050 Loss 2.5\n"
     "Epoch[4] - Iter: [0/13] Time 4.250 Loss 2.5\n"
     "Epoch[5] - Iter: [0/13] Time 4.450 Loss 2.5\n"
     "Epoch[6] - Iter: [0/13] Time 4.100 Loss 2.5\n"
     "Epoch[7] - Iter: [0/13] Time 4.300 Loss 2.5\n"
     "Epoch[8] - Iter: [0/13] Time 4.500 Loss 2.5\n"
     "Epoch[9] - Iter: [0/13] Time 4.150 Loss 2.5\n"
     "Epoch[10] - Iter: [0/13] Time 4.350 Loss 2.5\n"
     "Epoch[11] - Iter: [0/13] Time 4.000 Loss 2.5\n"
     "Epoch[12] - Iter: [0/13] Time 4.200 Loss 2.5\n"
     "Epoch[13] - Iter: [0/13] Time 4.400 Loss 2.5\n"
     "Epoch[14] - Iter: [0/13] Time 4.050 Loss 2.5\n"
     "Epoch[15] - Iter: [0/13] Time 4.250 Loss 2.5\n"
     "Epoch[16] - Iter: [0/13] Time 4.450 Loss 2.5\n"
     "Epoch[17] - Iter: [0/13] Time 4.100 Loss 2.5\n"
     "Epoch[18] - Iter: [0/13] Time 4.300 Loss 2.5\n"
     "Epoch[19] - Iter: [0/13] Time 4.500 Loss 2.5\n"
     "Epoch[20] - Iter: [0/13] Time 4.150 Loss 2.5\n"
     "Epoch[21] - Iter: [0/13] Time 4.350 Loss 2.5\n"
     "Epoch[22] - Iter: [0/13] Time 4.000 Loss 2.5\n"
     "Epoch[23] - Iter: [0/13] Time 4.200 Loss 2.5\n"
     "Epoch[24] - Iter: [0/13] Time 4.400 Loss 2.5\n"
     "Epoch[25] - Iter: [0/13] Time 4.050 Loss 2.5\n"
     "Epoch[26] - Iter: [0/13] Time 4.250 Loss 2.5\n"
     "Epoch[27] - Iter: [0/13] Time 4.450 Loss 2.5\n"
     "Epoch[28] - Iter: [0/13] Time 4.100 Loss 2.5\n"
     "Epoch[29] - Iter: [0/13] Time 4.300 Loss 2.5\n"
     "Epoch[30] - Iter: [0/13] Time 4.500 Loss 2.5\n"
     "Epoch[31] - Iter: [0/13] Time 4.150 Loss 2.5\n"
     "Epoch[32] - Iter: [0/13] Time 4.350 Loss 2.5\n"
     "Epoch[33] - Iter: [0/13] Time 4.000 Loss 2.5\n"
     "Epoch[34] - Iter: [0/13] Time 4.200 Loss 2.5\n"
     "Epoch[35] - Iter: [0/13] Time 4.400 Loss 2.5\n"
     "Epoch[36] - Iter: [0/13] Time 4.050 Loss 2.5\n"
     "Epoch[37] - Iter: [0/13] Time 4.250 Loss 2.5\n"
     "Epoch[38] - Iter: [0/13] Time 4.450 Loss 2.5\n"
     "Epoch[39] - Iter: [0/13] Time 4.100 Loss 2.5\n"
     "Epoch[40] - Iter: [0/13] Time 4.300 Loss 2.5\n"
     "Epoch[41] - Iter: [0/13] Time 4.500 Loss 2.5\n"
     "Epoch[42] - Iter: [0/13] Time 4.150 Loss 2.5\n"
     "Epoch[43] - Iter: [0/13] Time 4.350 Loss 2.5\n"
     "Epoch[44] - Iter: [0/13] Time 4.000 Loss 2.5\n"
     "Epoch[45] - Iter: [0/13] Time 4.200 Loss 2.5\n"
     "Epoch[46] - Iter: [0/13] Time 4.400 Loss 2.5\n"
     "Epoch[47] - Iter: [0/13] Time 4.050 Loss 2.5\n"
     "Epoch[48] - Iter: [0/13] Time 4.250 Loss 2.5\n"
     "Epoch[49] - Iter: [0/13] Time 4.450 Loss 2.5\n"
     "Epoch[50] - Iter: [0/13] Time 4.100 Loss 2.5\n"
     "Epoch[51] - Iter: [0/13] Time 4.300 Loss 2.5\n"
     "Epoch[52] - Iter: [0/13] Time 4.500 Loss 2.5\n"
     "Epoch[53] - Iter: [0/13] Time 4.150 Loss 2.5\n"
     "Epoch[54] - Iter: [0/13] Time 4.350 Loss 2.5\n"
     "Epoch[55] - Iter: [0/13] Time 4.000 Loss 2.5\n"
     "Epoch[56] - Iter: [0/13] Time 4.200 Loss 2.5\n"
     "Epoch[57] - Iter: [0/13] Time 4.400 Loss 2.5\n"
     "Epoch[58] - Iter: [0/13] Time 4.050 Loss 2.5\n"
     "Epoch[59] - Iter: [0/13] Time 4.250 Loss 2.5\n",
     767, NAN, NAN, 2.5},
    {"a second run of another length, whose first heading is missing",
     "Epoch 1/3 started\n"
     "step=20/40 loss=0.8\n"
     "step=40/40 loss=0.7\n"
     "Epoch 2/3 started\n"
     "step=20/40 loss=0.6\n"
     "step=40/40 loss=0.5\n"
     "Epoch 3/3 started\n"
     "step=20/40 loss=0.4\n"
     "step=40/40 loss=0.3\n"
     "step=20/60 loss=4.7\n"
     "step=40/60 loss=4.6\n"
     "Epoch 2/3 started\n"
     "step=10/60 loss=4.5\n"
     "step=20/60 loss=4.4\n"
     "step=30/60 loss=4.3\n",
     90, 180, NAN, 4.3},
    {"rounds of which only the end was kept",
     " 20%|# | 20/100 [00:10<00:40, 2.00it/s, loss=0.5]\n"
     " 40%|# | 40/100 [00:20<00:30, 2.00it/s, loss=0.5]\n"
     " 98%|##| 98/100 [00:49<00:01, 2.00it/s, loss=0.5]\n"
     "100%|##| 100/100 [00:50<00:00, 2.00it/s, loss=0.5]\n"
     " 17%|# | 17/90 [00:01<00:05, 15.00it/s]\n"
     " 98%|##| 98/100 [00:49<00:01, 2.00it/s, loss=0.5]\n"
     "100%|##| 100/100 [00:50<00:00, 2.00it/s, loss=0.5]\n"
     " 17%|# | 17/90 [00:01<00:05, 15.00it/s]\n"
     " 98%|##| 98/100 [00:49<00:01, 2.00it/s, loss=0.5]\n"
     "100%|##| 100/100 [00:50<00:00, 2.00it/s, loss=0.5]\n"
     " 17%|# | 17/90 [00:01<00:05, 15.00it/s]\n",
     300, NAN, 0.5, 0.5},
    {"the closing means of two runs",
     "{'train_runtime': 400.0, 'train_steps_per_second': 2.0}\n"
     "{'train_runtime': 200.0, 'train_steps_per_second': 4.0}\n",
     NAN, NAN, 0.25, NAN},
    {"a bar that is seen only around its evaluations",
     "  0% 0/50 [00:00<?, ?it/s]\n"
     "  2% 1/50 [00:30<24:30, 30.00s/it]\n"
     "{'loss': 3.7, 'learning_rate': 4e-05, 'epoch': 0.02}\n"
     "100% 200/200 [10:00<00:00,  3.00s/it]\n"
     " 22% 11/50 [15:30<10:00, 30.00s/it]\n"
     "100% 200/200 [10:00<00:00,  3.00s/it]\n"
     " 42% 21/50 [30:30<10:00, 30.00s/it]\n"
     "100% 200/200 [10:00<00:00,  3.00s/it]\n"
     " 62% 31/50 [45:30<10:00, 30.00s/it]\n",
     31, 50, NAN, 3.7},
    {"Keras's whole seconds, with little time left",
     "Epoch 1/1\n"
     "38/42 ━━━━ 6s 2s/step - loss: 0.9\n"
     "39/42 ━━━━ 4s 2s/step - loss: 0.9\n",
     39, 42, NAN, 0.9},
    {"a closing mean that holds evaluations",
     "{'eval_loss': 1.4, 'eval_runtime': 616.7, 'epoch': 0.5}\n"
     "{'train_runtime': 4160.0, 'train_steps_per_second': 0.013}\n",
     NAN, NAN, NAN, NAN},
    {"few steps, of which every other holds a save",
     "2026-03-02 10:00:00.000 step 1 loss 2.5\n"
     "2026-03-02 10:00:02.000 step 2 loss 2.5\n"
     "2026-03-02 10:00:19.000 step 3 loss 2.5\n"
     "2026-03-02 10:00:21.000 step 4 loss 2.5\n"
     "2026-03-02 10:00:39.000 step 5 loss 2.5\n",
     5, NAN, NAN, 2.5},
    {"one line of a run that resumes some epochs back",
     "Epoch: [1][5/5] Time 2.5 (2.5) Loss 2.9 (3.0)\n"
     "Epoch: [2][5/5] Time 2.5 (2.5) Loss 2.8 (3.0)\n"
     "Epoch: [8][5/5] Time 2.5 (2.5) Loss 2.2 (3.0)\n"
     "Epoch: [9][5/5] Time 2.5 (2.5) Loss 2.1 (3.0)\n"
     "Epoch: [6][5/5] Time 2.5 (2.5) Loss 2.4 (3.0)\n",
     30, NAN, NAN, 2.4},
    {"vLLM",
     "100%|####| 8/8 [00:40<00:00,  5.00s/it]\n"
     "(APIServer pid=9) INFO 05-16 17:59:42 [loggers.py:271] Engine 000: Avg prompt throughput: 500.0 tokens/s, Avg generation "
     "throughput: 80.0 tokens/s, Running: 6 reqs, Waiting: 9 reqs, GPU KV cache usage: 28.5%, Prefix cache hit rate: 0.0%\n"
     "(APIServer pid=9) INFO 05-16 17:59:52 [loggers.py:271] Engine 000: Avg prompt throughput: 0.0 tokens/s, Avg generation "
     "throughput: 0.0 tokens/s, Running: 0 reqs, Waiting: 0 reqs, GPU KV cache usage: 0.0%, Prefix cache hit rate: 0.0%\n",
     NAN, NAN, NAN, NAN},
    {"SGLang",
     "[2026-03-12 20:36:53] Decode batch. #running-req: 128, #token: 33000, token usage: 0.25, gen throughput (token/s): 5100.5, "
     "#queue-req: 3\n",
     NAN, NAN, NAN, NAN},
};
// clang-format on
const int JOB_LOG_COUNT = COUNT_OF(JOB_LOGS);

const char *job_log_named(const char *name) {
    for (int i = 0; i < JOB_LOG_COUNT; i++)
        if (text_equal(JOB_LOGS[i].name, name))
            return JOB_LOGS[i].text;
    abort();
}
