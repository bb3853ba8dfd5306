from touchlog.entry import main

main()
