"""`auto`: a learned ranker with a local and a global model, which each build trains on its wiki.

chunks -> candidates -> local features -> local model -> global features -> global model
"""
