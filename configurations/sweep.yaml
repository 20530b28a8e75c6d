# What to search: an ordinary W&B sweep file. See docs/sweep-file.md.
name: spirals
project: wbsweep-demo
program: examples/spirals.py
method: grid
metric:
  name: val_loss
  goal: minimize
parameters:
  lr:
    values: [0.003, 0.03, 0.3]
  width:
    values: [4, 16]
  epochs:
    value: 20
