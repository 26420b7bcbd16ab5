"""torch on an NVIDIA GPU. Read `backend.py` first.

At batch 1 the network's time goes on starting some 300 small kernels, not on arithmetic. So its
calls are recorded (`recording.py`), merged into about 100 (`fusion.py`, `kernels.py`), spread over
parallel branches (`branches.py`), and replayed as one CUDA graph (`graphs.py`).
"""
