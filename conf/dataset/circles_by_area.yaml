# Example 1 with "inside a circle" read as uniform over the area.
defaults: [circles, _self_]

uniform_in: area
