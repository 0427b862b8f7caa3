from chatgrade.cli import main

main()
