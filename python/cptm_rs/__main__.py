from cptm_rs.cli import run_program

run_program()
