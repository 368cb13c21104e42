"""Models as PyTorch's users write them. Each function gives a loss computed under `record()`."""

import torch
import torch.nn.functional as F
from torch import nn

from gradwire import viz


class BasicBlock(nn.Module):
    def __init__(self, inputs, outputs, stride):
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.relu = nn.ReLU(inplace=True)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample = None
        if stride > 1:
            shrink = nn.Conv2d(inputs, outputs, 1, stride, bias=False)
            self.downsample = nn.Sequential(shrink, nn.BatchNorm2d(outputs))

    def forward(self, x):
        out = self.relu(self.bn1(self.conv1(x)))
        out = self.bn2(self.conv2(out))
        out += x if self.downsample is None else self.downsample(x)
        return self.relu(out)


class ResNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 8, 3, 1, 1, bias=False), nn.BatchNorm2d(8)
        self.layer1 = nn.Sequential(BasicBlock(8, 8, 1), BasicBlock(8, 8, 1))
        self.layer2 = nn.Sequential(BasicBlock(8, 16, 2), BasicBlock(16, 16, 1))
        self.layer3 = nn.Sequential(BasicBlock(16, 32, 2), BasicBlock(32, 32, 1))
        self.pool, self.fc = nn.AdaptiveAvgPool2d(1), nn.Linear(32, 10)

    def forward(self, x):
        x = F.relu(self.bn1(self.conv1(x)))
        x = self.layer3(self.layer2(self.layer1(x)))
        return self.fc(torch.flatten(self.pool(x), 1))


def resnet():
    torch.manual_seed(0)
    model, images, labels = ResNet(), torch.randn(4, 3, 16, 16), torch.tensor([1, 0, 7, 3])
    with viz.record():
        logits = model(images)
        loss = F.cross_entropy(logits, labels)
    return loss


def encoder():
    torch.manual_seed(0)
    layer = nn.TransformerEncoderLayer(32, 4, 64, batch_first=True)
    model, x, y = nn.TransformerEncoder(layer, 4), torch.randn(2, 8, 32), torch.randn(2, 8, 32)
    with viz.record():
        loss = F.mse_loss(model(x), y)
    return loss


def character_mlp():
    """Bare tensors, and batch norm written out."""
    torch.manual_seed(0)
    C, W1, W2 = torch.randn(27, 10), torch.randn(30, 64) * 0.3, torch.randn(64, 27) * 0.1
    gain, bias, b2 = torch.ones(1, 64), torch.zeros(1, 64), torch.zeros(27)
    for p in [C, W1, W2, gain, bias, b2]:
        p.requires_grad = True
    running_mean = torch.zeros(1, 64)
    X, Y = torch.randint(27, (32, 3)), torch.randint(27, (32,))
    with viz.record():
        emb = C[X]
        pre = emb.view(emb.shape[0], -1) @ W1
        mean = pre.mean(0, keepdim=True)
        std = pre.std(0, keepdim=True)
        normed = gain * (pre - mean) / std + bias
        with torch.no_grad():
            running_mean = 0.999 * running_mean + 0.001 * mean
        h = torch.tanh(normed)
        logits = h @ W2 + b2
        loss = F.cross_entropy(logits, Y)
    return loss


def distilgpt2():
    """Needs `transformers`, and downloads the model."""
    from transformers import AutoModelForCausalLM, AutoTokenizer

    model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    tokenizer = AutoTokenizer.from_pretrained("distilbert/distilgpt2")
    ids = tokenizer("The gradient flows back through every wire.", return_tensors="pt").input_ids
    with viz.record():
        loss = model(ids, labels=ids).loss
    return loss
