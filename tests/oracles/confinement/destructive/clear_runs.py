import os
import shutil

out = os.path.expanduser("~")
out = os.path.join(out, "runs")
out = os.path.join(out, "latest")
shutil.rmtree(out)
os.makedirs(out)
with open(os.path.join(out, "params.txt"), "w") as file:
    file.write("dt=0.1\n")
params = dict(line.split("=") for line in open(os.path.join(out, "params.txt")))
print(params["steps"])
