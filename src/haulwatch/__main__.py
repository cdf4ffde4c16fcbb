from haulwatch.cli import main

main()
