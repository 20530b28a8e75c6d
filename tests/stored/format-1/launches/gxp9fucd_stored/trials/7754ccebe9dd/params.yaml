wandb_version: 1
"x": {value: 1}
