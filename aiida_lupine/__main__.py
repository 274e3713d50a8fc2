from aiida_lupine.cli import main

main(prog_name="aiida-lupine")
