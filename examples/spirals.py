"""Train a small network to tell two spirals apart. An ordinary W&B script: it knows nothing of wbsweep."""

import argparse
import math
import random

import wandb


def spirals(count, rng):
    for _ in range(count):
        label, radius = rng.randrange(2), rng.uniform(0.1, 1)
        angle = 5 * radius + math.pi * label + rng.gauss(0, 0.35)
        yield (3 * radius * math.cos(angle), 3 * radius * math.sin(angle), 1.0), label


class Network:
    """One hidden layer of tanh units and a logistic output, in plain Python."""

    def __init__(self, width, rng):
        self.hidden = [[rng.gauss(0, 1) for _ in range(3)] for _ in range(width)]
        self.output = [rng.gauss(0, width**-0.5) for _ in range(width)]

    def forward(self, inputs):
        units = [math.tanh(dot(weights, inputs)) for weights in self.hidden]
        return units, (1 + math.tanh(dot(self.output, units) / 2)) / 2

    def learn(self, inputs, label, lr, weight_decay):
        units, chance = self.forward(inputs)
        for index, unit in enumerate(units):
            gradient = (chance - label) * self.output[index] * (1 - unit**2)
            self.hidden[index] = [
                w - lr * gradient * x for w, x in zip(self.hidden[index], inputs, strict=True)
            ]
            self.output[index] -= lr * ((chance - label) * unit + weight_decay * self.output[index])

    def evaluate(self, examples):
        chances = [abs(1 - label - self.forward(inputs)[1]) for inputs, label in examples]
        return {
            "val_loss": sum(-math.log(max(chance, 1e-9)) for chance in chances) / len(chances),
            "val_accuracy": sum(chance > 0.5 for chance in chances) / len(chances),
        }


def dot(left, right):
    return sum(a * b for a, b in zip(left, right, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lr", type=float, default=0.03)
    parser.add_argument("--width", type=int, default=16)
    parser.add_argument("--weight_decay", type=float, default=0)
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    with wandb.init(config=vars(parser.parse_args())) as run:
        config, data = run.config, random.Random(0)
        training, validation = list(spirals(300, data)), list(spirals(200, data))
        rng = random.Random(config.seed)
        network = Network(config.width, rng)
        lr, weight_decay = config.lr, config.weight_decay
        for epoch in range(config.epochs):
            rng.shuffle(training)
            for inputs, label in training:
                network.learn(inputs, label, lr, weight_decay)
            scores = network.evaluate(validation)
            run.log(scores)
            print(f"epoch {epoch}: loss {scores['val_loss']:.4f}, accuracy {scores['val_accuracy']:.1%}")


if __name__ == "__main__":
    main()
