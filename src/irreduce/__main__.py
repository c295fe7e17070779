from irreduce.cli import main

main(prog_name="irreduce")
