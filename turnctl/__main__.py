from turnctl.cli import main

main()
