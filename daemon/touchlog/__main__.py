from touchlog.cli import main

main()
