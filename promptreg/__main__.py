from promptreg.cli.main import main

main()
