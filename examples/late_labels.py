"""Predict late parcels, where the truth comes 40 parcels later and the roadworks keep moving."""

import collections
import random

import streamshift
from streamshift import tracking

TOWNS = ["Aberly", "Brook", "Carrow", "Dunmere"]


def parcels(count, seed=0):
    chance = random.Random(seed)
    for number in range(count):
        roadworks = TOWNS[number // 1000 % len(TOWNS)]
        x = {"town": chance.choice(TOWNS), "km": chance.uniform(1, 60)}
        if chance.random() < 0.8:  # not every parcel is weighed
            x["kg"] = chance.lognormvariate(0, 1)
        minutes = x["km"] + 35 * (x["town"] == roadworks) + chance.gauss(0, 4)
        yield number, x, "late" if minutes > 50 else "on time"


model = tracking.TrackingClassifier()
on_the_road = collections.deque()
right = 0
for number, x, outcome in parcels(4000):
    right += model.predict_one(x) == outcome
    model.learn_one(x, None, event_id=number)  # its label is on the way
    on_the_road.append((number, x, outcome))
    if len(on_the_road) > 40:
        delivered, x, outcome = on_the_road.popleft()
        model.learn_one(x, outcome, event_id=delivered)
    if number % 500 == 499:
        leader = max(model.expert_weights, key=model.expert_weights.get)
        print(f"parcel {number + 1}: {right / 500:.0%} right, led by {leader}")
        right = 0

streamshift.save(model, "parcels.ssm")  # the 40 pending parcels are saved too
print(streamshift.load("parcels.ssm").predict_proba_one({"town": "Dunmere", "km": 25}))
