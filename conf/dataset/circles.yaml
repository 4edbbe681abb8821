# Example 1: two discs that a line separates.
kind: circles
n_train: 400
n_test: 1000
balance: 0.5
uniform_in: radius
positive: {center: [0, 0], radius: 1}
negative: {center: [2, 0], radius: 0.5}
