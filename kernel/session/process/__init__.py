"""Starting, reaping and ending the processes of a session, and interrupting a wait for one."""
