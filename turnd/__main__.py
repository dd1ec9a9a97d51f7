from turnd.cli import main

main()
